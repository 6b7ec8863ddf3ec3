#include "write/commit/claim.h"

#include <stdio.h>

bool chs_is_claim_name(const char *name) { return chs_has_prefix(name, "claim-"); }

typedef struct claim_names {
    chs_token job_hash;
    char writer_count_prefix[32]; /* of all claims with the same `writer_count` */
    char writer_prefix[48];       /* of all claims that also have the same `writer_index` */
    char own_name[96];
} claim_names;

/*
 * A claim conflicts if another attempt of this writer made it, or if it has a different writer
 * count, because that run partitioned the input differently.
 */
static bool is_conflict(const claim_names *names, const char *name) {
    return chs_is_claim_name(name) && strcmp(name, names->own_name) != 0 &&
           (chs_has_prefix(name, names->writer_prefix) ||
            !chs_has_prefix(name, names->writer_count_prefix));
}

static chsink_status check_claims(const chs_claim *claim, const claim_names *names, chs_files files,
                                  bool *is_held, chsink_error *error) {
    chs_buffer path = {0};
    chs_string_list existing_names = {0};
    chsink_status status =
        chs_files_list(files, chs_format_path(&path, claim->directory, "%s", names->job_hash.text),
                       &existing_names, error);
    for (size_t i = 0; status == CHSINK_OK && i < chs_string_list_get_count(&existing_names); i++)
        if (is_conflict(names, chs_string_list_get(&existing_names, i)))
            status = chs_fail(
                error, CHSINK_ERR_CONFIG,
                "Writer %u ran again after the commit of its earlier run had begun, so committing "
                "its output would duplicate rows. The table holds some or all of this job's rows. "
                "Delete them and run the job again. A job with checkpoints recovers from this.",
                claim->writer_index);
    *is_held = chs_string_list_contains(&existing_names, names->own_name);
    chs_string_list_free(&existing_names);
    chs_buffer_free(&path);
    return status;
}

chsink_status chs_claim_acquire(const chs_claim *claim, chs_files files, chsink_error *error) {
    claim_names names = {
        .job_hash = chs_token_derive(&(chs_token){{0}}, chs_string_to_bytes(claim->job_id))};
    (void)snprintf(names.writer_count_prefix, sizeof names.writer_count_prefix, "claim-%u-",
                   claim->writer_count);
    (void)snprintf(names.writer_prefix, sizeof names.writer_prefix, "%s%u-",
                   names.writer_count_prefix, claim->writer_index);
    (void)snprintf(names.own_name, sizeof names.own_name, "%s%s", names.writer_prefix,
                   claim->attempt != NULL ? claim->attempt->text : "");
    bool is_held = false;
    CHS_TRY(check_claims(claim, &names, files, &is_held, error));
    if (is_held || claim->attempt == NULL) return CHSINK_OK;

    chs_buffer path = {0};
    chsink_status status = chs_files_write(
        files,
        chs_format_path(&path, claim->directory, "%s/%s", names.job_hash.text, names.own_name),
        &(chsink_bytes){"", 0}, 1, error);
    chs_buffer_free(&path);
    CHS_TRY(status);
    /* Check again after the write: of two concurrent claims, at least one now sees the other. */
    return check_claims(claim, &names, files, &is_held, error);
}
