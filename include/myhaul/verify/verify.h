/* Proofs about a dump. Each logs every fault that it finds, and then ends with MH_ERROR_DAMAGED. */
#pragma once

#include "myhaul/base/run.h"
#include "myhaul/model/consumer.h"
#include "myhaul/server/server.h"

/* Decodes every chunk and compares it with its descriptor. Borrows `run`. */
MhConsumer *mh_file_verifier_new(const MhRun *run);
/* Compares the server's definitions and rows with the dump's. Borrows its arguments. */
MhConsumer *mh_server_verifier_new(MhServer *server, const MhRun *run);
