// SPDX-License-Identifier: GPL-2.0-or-later
#include "cluster.h"

#include <curl/curl.h>
#include <stdarg.h>

#include "base/text.h"
#include "base/units.h"
#include "base/version.h"

#define TIMEOUT_S 10L
#define MAX_REPLY (16 * MIB)
#define LONGEST_TOKEN 16384

DEFINE_CLEANUP(struct curl_slist *, curl_slist_free_all)

bool name_is_valid(const char *name)
{
	return name && name[0] && name[0] != '.' && strlen(name) <= LONGEST_NAME &&
	       !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789.-")];
}

const char *metadata_at(const json_t *object, const char *key)
{
	return json_get_text(json_object_get(object, "metadata"), key) ?: "";
}

json_t *metadata_new(const char *name, const char *label, const char *value, const json_t *node)
{
	return must(json_pack("{ss s{ss} s[{ss ss ss ss}]}", "name", name, "labels", label, value,
			      "ownerReferences", "apiVersion", "v1", "kind", "Node", "name",
			      metadata_at(node, "name"), "uid", metadata_at(node, "uid")));
}

static int read_credential(const struct cluster *cluster, const char *name, char **ret,
			   struct error *error)
{
	CLEANUP(free) char *path = must_format("%s/%s", cluster->credentials, name);
	CLEANUP(fclose) FILE *file = fopen(path, "re");
	char line[LONGEST_TOKEN];

	if (!file)
		return error_set(error, -ENOKEY, "%s: %m", path);
	if (!fgets(line, sizeof(line), file))
		return error_set(error, -ENOKEY, "%s is empty", path);
	*ret = must(strndup(line, strcspn(line, " \t\r\n")));
	return 0;
}

int cluster_open(struct cluster *cluster, struct error *error)
{
	int r = read_credential(cluster, "namespace", &cluster->namespace, error);

	if (r < 0)
		return r;
	if (!name_is_valid(cluster->namespace))
		return error_set(error, -EINVAL, "%s/namespace: \"%s\" is not a name",
				 cluster->credentials, cluster->namespace);
	cluster->curl = must(curl_easy_init());
	return 0;
}

void cluster_cleanup(struct cluster *cluster)
{
	curl_easy_cleanup(cluster->curl);
	free(cluster->server);
	free(cluster->namespace);
}

static size_t on_data(char *data, size_t size, size_t count, void *out)
{
	return ftell(out) < MAX_REPLY ? fwrite(data, size, count, out) : 0;
}

/* The kubelet replaces the token within the hour, so it is read for each call. */
static int make_headers(struct cluster *cluster, const char *method, struct curl_slist **headers)
{
	CLEANUP(free) char *token = NULL;
	int r = read_credential(cluster, "token", &token, &cluster->error);

	if (r < 0)
		return r;

	CLEANUP(free) char *authorization = must_format("Authorization: Bearer %s", token);
	const char *lines[] = { authorization, "Accept: application/json", "Expect:",
				text_equal(method, "PATCH")
					? "Content-Type: application/strategic-merge-patch+json"
					: "Content-Type: application/json" };

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		*headers = must(curl_slist_append(*headers, lines[i]));
	return 0;
}

/* Returns the HTTP status. The connection is kept for the next call. */
static int exchange(struct cluster *cluster, const char *method, const char *path, const char *body,
		    FILE *out)
{
	CLEANUP(free) char *url = must_format("%s%s", cluster->server, path);
	CLEANUP(free) char *authority = must_format("%s/ca.crt", cluster->credentials);
	CLEANUP(curl_slist_free_all) struct curl_slist *headers = NULL;
	char why[CURL_ERROR_SIZE] = "";
	CURL *curl = cluster->curl;
	long status = 0;
	int r = make_headers(cluster, method, &headers);

	if (r < 0)
		return r;
	curl_easy_setopt(curl, CURLOPT_URL, url);
	curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	if (body)
		curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body);
	curl_easy_setopt(curl, CURLOPT_CAINFO, authority);
	curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
	curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "zfkube/" ZEROFLAP_VERSION);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT, TIMEOUT_S);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_data);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, out);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, why);

	CURLcode result = curl_easy_perform(curl);

	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
	curl_easy_reset(curl);
	if (result == CURLE_WRITE_ERROR)
		return error_set(&cluster->error, -EFBIG, "%s %s: the answer is over %d MiB",
				 method, path, (int)(MAX_REPLY / MIB));
	if (result != CURLE_OK)
		return error_set(&cluster->error, -EHOSTUNREACH, "%s: %s", cluster->server,
				 why[0] ? why : curl_easy_strerror(result));
	return (int)status;
}

int cluster_call(struct cluster *cluster, const char *method, json_t *stolen, json_t **ret,
		 const char *path_format, ...)
{
	CLEANUP(json_decref) json_t *request = stolen;
	CLEANUP(free) char *body = request ? must(json_dumps(request, JSON_LINE)) : NULL;
	CLEANUP(free) char *text = NULL;
	char path[1024];
	va_list arguments;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	va_start(arguments, path_format);
	vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);

	int status = exchange(cluster, method, path, body, out);

	(void)fclose(out);
	if (status < 0)
		return status;

	CLEANUP(json_decref) json_t *reply = json_loadb(text, size, 0, NULL);
	int code = status == 403   ? -EACCES
		   : status == 404 ? -ENOENT
		   : status == 409 ? -EAGAIN
				   : -EREMOTEIO;

	if (status / 100 != 2)
		return error_set(&cluster->error, code, "%s %s: status %d: %.300s", method, path,
				 status, json_get_text(reply, "message") ?: text);
	if (!json_is_object(json_object_get(reply, "metadata")))
		return error_set(&cluster->error, -EBADMSG,
				 "%s %s: the answer is not an object of Kubernetes", method, path);
	if (ret) {
		json_decref(*ret);
		*ret = TAKE(reply);
	}
	return 0;
}

int cluster_delete(struct cluster *cluster, const char *collection, const json_t *object)
{
	const char *name = metadata_at(object, "name");

	if (!name_is_valid(name))
		return error_set(&cluster->error, -EBADMSG, "%s lists an object without a name",
				 collection);

	int r = cluster_call(cluster, "DELETE",
			     json_pack("{s{ss ss}}", "preconditions", "uid",
				       metadata_at(object, "uid"), "resourceVersion",
				       metadata_at(object, "resourceVersion")),
			     NULL, "%s/%s", collection, name);

	return r == -ENOENT ? 0 : r;
}
