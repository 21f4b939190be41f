/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The Varlink socket and its clients. No client can make the loop wait. */
#pragma once

#include "manager.h"

/* Binds the socket. Clients wait until server_open(). */
int server_start(struct manager *manager, struct error *error);
void server_open(struct server *server);
void server_free(struct server *server);

/* Give a stored record to the clients that wait for it. */
void server_publish(struct server *server, const struct record *record);
