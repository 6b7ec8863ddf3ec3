/*
 * Commit claims, for jobs without checkpoints: a claim records which attempt of a writer has
 * started to commit. It is the empty file
 *
 *   <directory>/<hash of the job id>/claim-<writer count>-<writer index>-<attempt>
 */
#pragma once

#include "base/files.h"
#include "base/token.h"

typedef struct chs_claim {
    const char *directory;
    const char *job_id;
    unsigned writer_index;
    unsigned writer_count;
    const chs_token *attempt; /* NULL if the writer staged nothing */
} chs_claim;

/* Implements chsink_claim_commit. */
chsink_status chs_claim_acquire(const chs_claim *claim, chs_files files, chsink_error *error);

/* Whether the base name `name` is that of a claim file. */
bool chs_is_claim_name(const char *name);
