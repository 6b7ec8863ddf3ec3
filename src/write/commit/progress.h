/*
 * The progress file: which batches of a writer attempt are committed, and which are in doubt. Its
 * envelope (see envelope.h) contains these varints:
 *
 *   revision
 *   count, then the first and the end number of each committed range
 *   count, then the number and the Unix milliseconds of each batch in doubt; the time is negated if
 *   the batch got a new token at that time
 *
 * Each revision is a new file, <attempt>/progress-<revision>, because replacing a file is not
 * atomic everywhere and some object stores allow one write a second to a name. Once it is durable,
 * all older ones except its predecessor are removed. The highest valid revision applies. Release
 * 0.1.0 alternated between progress-0 and progress-1, so revisions start at 2.
 */
#pragma once

#include "base/files.h"
#include "base/vector.h"
#include "write/commit/committable.h"

typedef struct chs_number_pair {
    uint64_t key;
    uint64_t value;
} chs_number_pair;

typedef CHS_VECTOR(chs_number_pair) chs_number_pairs;

/* A zero-initialized one is empty. */
typedef struct chs_progress {
    uint64_t revision;
    chs_number_pairs committed_ranges; /* first and end number; sorted, and not adjacent */
    chs_number_pairs in_doubt_batches; /* batch number and time, as stored */
    chs_string_list file_names;        /* of the revisions that exist */
    bool is_from_0_1_0;                /* that release wrote the loaded batches in doubt */
    bool is_dirty;
} chs_progress;

/* Whether the base name `name` is that of a progress file. */
bool chs_is_progress_name(const char *name);

/* Call chs_progress_free in any case. */
chsink_status chs_progress_load(chs_progress *progress, chs_files files,
                                const chs_committable *batches, chsink_error *error);
/* Does nothing unless `is_dirty` is set. */
chsink_status chs_progress_save(chs_progress *progress, chs_files files,
                                const chs_committable *batches, chsink_error *error);
void chs_progress_free(chs_progress *progress);

bool chs_progress_is_committed(const chs_progress *progress, uint64_t number);

typedef enum chs_send_state {
    CHS_SEND_NEW,          /* the server cannot have the batch */
    CHS_SEND_IN_DOUBT,     /* it was first sent at `unix_ms`, under its staged token */
    CHS_SEND_TOKEN_RENEWED /* since `unix_ms` its token is that of chs_derive_renewed_token */
} chs_send_state;

typedef struct chs_send_record {
    chs_send_state state;
    int64_t unix_ms;
} chs_send_record;

/* Records that the batch is about to be sent, and returns what was recorded before. */
chs_send_record chs_progress_mark_in_doubt(chs_progress *progress, uint64_t number,
                                           int64_t unix_ms);
/* Moves a batch that is in doubt to CHS_SEND_TOKEN_RENEWED, with a time that it never had. */
void chs_progress_renew_token(chs_progress *progress, uint64_t number, int64_t unix_ms);
/* Moves the batch back to CHS_SEND_NEW. */
void chs_progress_clear_in_doubt(chs_progress *progress, uint64_t number);
void chs_progress_mark_committed(chs_progress *progress, uint64_t number);

/* Every committer derives the same token, so one server crash duplicates a batch at most once. */
chs_token chs_derive_renewed_token(const chs_token *attempt, uint64_t number, int64_t unix_ms);
