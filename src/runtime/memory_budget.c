#include "runtime/memory_budget.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static chs_memory_budget *members; /* of all groups; guarded by `lock` */

/* A share of an explicit budget is at most a half. */
static void set_limit(chs_memory_budget *budget, size_t member_count) {
    size_t min_count = budget->config->is_max_memory_explicit ? 2 : 1;
    if (member_count < min_count) member_count = min_count;
    size_t share_bytes = (size_t)budget->config->max_memory_bytes / member_count;
    budget->limit_bytes = share_bytes - share_bytes / CHS_HEADROOM_DIVISOR;
}

static void rebalance_group(const char *group) {
    size_t member_count = 0;
    for (const chs_memory_budget *member = members; member != NULL; member = member->next)
        member_count += strcmp(member->config->memory_group, group) == 0;
    for (chs_memory_budget *member = members; member != NULL; member = member->next)
        if (strcmp(member->config->memory_group, group) == 0) set_limit(member, member_count);
}

void chs_memory_budget_init(chs_memory_budget *budget, const chsink_config *config) {
    budget->config = config;
    set_limit(budget, config->memory_group != NULL ? 2 : 1);
}

void chs_memory_budget_join_group(chs_memory_budget *budget) {
    if (budget->has_joined || budget->config->memory_group == NULL) return;
    pthread_mutex_lock(&lock);
    budget->has_joined = true;
    budget->next = members;
    members = budget;
    rebalance_group(budget->config->memory_group);
    pthread_mutex_unlock(&lock);
}

void chs_memory_budget_leave_group(chs_memory_budget *budget) {
    if (!budget->has_joined) return;
    pthread_mutex_lock(&lock);
    chs_memory_budget **link = &members;
    while (*link != budget) link = &(*link)->next;
    *link = budget->next;
    rebalance_group(budget->config->memory_group);
    pthread_mutex_unlock(&lock);
}
