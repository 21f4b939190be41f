// SPDX-License-Identifier: GPL-2.0-or-later
/* The file's lines and sections. inih splits keys from values; it reports neither line numbers
 * nor sections without keys, so both are followed here as lines are handed to it. */
#include <ctype.h>
#include <ini.h>
#include <strings.h>

#include "base/text.h"
#include "config/keys.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

struct parser {
	FILE *file;
	const char *name;
	struct error *error;
	int result;
	int64_t bytes;
	unsigned line, section_line;
	struct target target;
	uint64_t keys_seen, daemon_keys_seen, rules_seen;
};

#define FAIL_AT(parser, at, format, ...)                                                           \
	((parser)->result = error_set((parser)->error, -EINVAL, "%s:%u: " format, (parser)->name,  \
				      at, ##__VA_ARGS__))
#define FAIL(parser, format, ...) FAIL_AT(parser, (parser)->line, format, ##__VA_ARGS__)

static int end_section(struct parser *parser)
{
	const struct ber_limits *ber = parser->target.ber;
	const struct expectation *expected = parser->target.expectation;

	if (parser->target.kind == SECTION_DAEMON)
		parser->daemon_keys_seen = parser->keys_seen;
	if (ber && ber->critical && ber->warning > ber->critical)
		return FAIL_AT(parser, parser->section_line,
			       "ber_warning: %g is above ber_critical, which is %g", ber->warning,
			       ber->critical);
	if (expected && !expected->ports && (!expected->pattern[0] || !expected->speed_mbps))
		return FAIL_AT(parser, parser->section_line,
			       "ports: this key is missing from [expect%s%s]",
			       expected->pattern[0] ? ":" : "", expected->pattern);
	if (parser->target.rule &&
	    rule_complete(parser->target.rule, parser->keys_seen, parser->error) < 0)
		return FAIL_AT(parser, parser->section_line, "%s", parser->error->message);
	return 0;
}

/* A rule replaces the built-in one of the same name, as a whole. */
static int begin_rule(struct parser *parser, const char *name)
{
	struct policy *policy = &parser->target.config->policy;
	size_t index = 0;

	if (!*name || strlen(name) >= RULE_NAME_SIZE || name[strspn(name, NAME_CHARACTERS)])
		return FAIL(parser,
			    "[rule:%s]: a rule's name is 1 to %d letters, digits, dots, dashes and "
			    "underscores",
			    name, RULE_NAME_SIZE - 1);
	while (index < policy->rule_count && !text_equal(policy->rules[index].name, name))
		index++;
	if (index == MAX_RULES)
		return FAIL(parser, "[rule:%s]: there can be at most %d rules", name, MAX_RULES);
	if (parser->rules_seen >> index & 1)
		return FAIL(parser, "[rule:%s]: this rule is defined twice", name);

	parser->rules_seen |= UINT64_C(1) << index;
	policy->rule_count += index == policy->rule_count;
	policy->rules[index] = (struct rule){};
	TEXT_COPY(policy->rules[index].name, name);
	parser->target.kind = SECTION_RULE;
	parser->target.rule = &policy->rules[index];
	return 0;
}

static int begin_port(struct parser *parser, const char *pattern)
{
	struct config *config = parser->target.config;

	if (config->section_count == MAX_PORT_SECTIONS)
		return FAIL(parser, "[port:%s]: there can be at most %d port sections", pattern,
			    MAX_PORT_SECTIONS);

	parser->target.kind = SECTION_PORT;
	parser->target.port = &config->sections[config->section_count++];
	*parser->target.port = (struct port_section){};
	if (parse_port_pattern(pattern, BOUNDS(0, 0), parser->target.port->pattern, parser->error) <
	    0)
		return FAIL(parser, "[port:%s]: %s", pattern, parser->error->message);
	return 0;
}

static int begin_part(struct parser *parser, const char *pattern)
{
	struct policy *policy = &parser->target.config->policy;

	if (policy->part_count == MAX_PARTS)
		return FAIL(parser, "[part:%s]: there can be at most %d part sections", pattern,
			    MAX_PARTS);

	struct part_limits *part = &policy->parts[policy->part_count++];

	if (parse_pattern(pattern, BOUNDS(0, 0), part->pattern, parser->error) < 0)
		return FAIL(parser, "[part:%s]: %s", pattern, parser->error->message);
	parser->target.kind = SECTION_PART;
	parser->target.ber = &part->ber;
	return 0;
}

/* `pattern` is NULL for the host as a whole. */
static int begin_expectation(struct parser *parser, const char *pattern)
{
	struct policy *policy = &parser->target.config->policy;

	if (policy->expectation_count == MAX_EXPECTATIONS)
		return FAIL(parser, "[expect]: there can be at most %d such sections",
			    MAX_EXPECTATIONS);

	struct expectation *expectation = &policy->expectations[policy->expectation_count++];

	if (pattern &&
	    parse_port_pattern(pattern, BOUNDS(0, 0), expectation->pattern, parser->error) < 0)
		return FAIL(parser, "[expect:%s]: %s", pattern, parser->error->message);
	parser->target.kind = SECTION_EXPECT;
	parser->target.expectation = expectation;
	return 0;
}

static char *trim(char *text)
{
	size_t length;

	text += strspn(text, " \t");
	for (length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
		length--;
	text[length] = '\0';
	return text;
}

static int begin_section(struct parser *parser, char *line)
{
	char *last = line + strlen(line) - 1, *argument;

	if (end_section(parser) < 0)
		return parser->result;
	if (*last != ']')
		return FAIL(parser, "%s: a section's name ends with ]", line);
	*last = '\0';

	parser->target = (struct target){ .config = parser->target.config };
	parser->section_line = parser->line;
	parser->keys_seen = 0;
	argument = strchr(line, ':');
	if (argument)
		*argument++ = '\0';
	line = trim(line + 1);

	if (argument && !strcasecmp(line, "rule"))
		return begin_rule(parser, trim(argument));
	if (argument && !strcasecmp(line, "port"))
		return begin_port(parser, trim(argument));
	if (argument && !strcasecmp(line, "part"))
		return begin_part(parser, trim(argument));
	if (!strcasecmp(line, "expect"))
		return begin_expectation(parser, argument ? trim(argument) : NULL);
	if (argument || strcasecmp(line, "daemon") != 0)
		return FAIL(parser,
			    "[%s]: unknown section; there are [daemon], [port:PATTERN], "
			    "[part:PATTERN], [rule:NAME], [expect] and [expect:PATTERN]",
			    line);
	parser->target.kind = SECTION_DAEMON;
	parser->target.ber = &parser->target.config->policy.ber;
	parser->keys_seen = parser->daemon_keys_seen;
	return 0;
}

/* Any of LF, CR LF and CR is a newline. */
static int next_character(struct parser *parser)
{
	int c = getc(parser->file), after;

	parser->bytes += c != EOF;
	if (c != '\r')
		return c;
	after = getc(parser->file);
	if (after != '\n')
		(void)ungetc(after, parser->file);
	return '\n';
}

/* One line without its comment, which may be of any length. Returns 0 at the end of the file. */
static int read_line(struct parser *parser, char *out, size_t size)
{
	bool comment = false;
	size_t used = 0;
	int c;

	parser->line++;
	while ((c = next_character(parser)) != EOF) {
		if (parser->bytes > CONFIG_MAX_BYTES)
			return FAIL(parser, "the file is over 256 KiB");
		if (c == '\n')
			break;
		if (!c)
			return FAIL(parser, "this is not a text file");
		/* The no-break space that comes with a paste from a web page. */
		if (c == 0xa0 && used && out[used - 1] == '\xc2') {
			used--;
			c = ' ';
		}
		comment |=
			(c == '#' || c == ';') && (!used || isspace((unsigned char)out[used - 1]));
		if (comment)
			continue;
		if (used + 1 == size)
			return FAIL(parser, "the line is longer than %zu characters", size - 1);
		out[used++] = (char)c;
	}
	out[used] = '\0';
	if (ferror(parser->file))
		return FAIL(parser, "%m");
	return c != EOF || used;
}

static char *next_line(char *out, int size, void *stream)
{
	struct parser *parser = stream;

	if (parser->result < 0 || read_line(parser, out, size - 2) <= 0)
		return NULL;

	/* To inih an indented line would continue the one before. */
	char *line = trim(out);

	if (*line == '[') {
		if (begin_section(parser, line) < 0)
			return NULL;
		*line = '\0';
	} else if (*line && !strpbrk(line, "=:")) {
		FAIL(parser, "%s: expected \"key = value\"", line);
		return NULL;
	}
	return memmove(out, line, strlen(line) + 1);
}

static int on_key(void *user, const char *section, const char *key, const char *quoted)
{
	CLEANUP(free) char *value = must(strdup(quoted));
	struct parser *parser = user;
	size_t length = strlen(value);

	/* One pair of quotes around it all, and not those of a command's first and last word. */
	if ((*value == '"' || *value == '\'') && strchr(value + 1, *value) == value + length - 1) {
		value[length - 1] = '\0';
		memmove(value, value + 1, length - 1);
	}

	int number = key_apply(&parser->target, key, value, parser->error);

	if (number < 0)
		FAIL(parser, "%s: %s", key, parser->error->message);
	else if (parser->keys_seen >> number & 1)
		FAIL(parser, "%s: this key is set twice", key);
	else
		parser->keys_seen |= UINT64_C(1) << number;
	return parser->result == 0;
}

int config_read(struct config *config, FILE *file, const char *name, struct error *error)
{
	CLEANUP(fclose) FILE *text = text_open(file);
	struct config changed = *config;
	struct parser parser = {
		.file = text, .name = name, .error = error, .target.config = &changed
	};
	int bad_line = ini_parse_stream(next_line, &parser, on_key, &parser);

	if (parser.result == 0 && bad_line)
		FAIL_AT(&parser, bad_line, "expected \"key = value\"");
	if (parser.result < 0 || end_section(&parser) < 0)
		return parser.result;
	*config = changed;
	return 0;
}
