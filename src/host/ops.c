#include "host/ops.h"
#include "host/host.h"

sluice_status PER_SET(host_scan)(backend *host, const scan_job *job, result *r) {
  return (is_float(job->in.type) ? host_scan_floats : host_scan_integers)(host, job, r);
}

// A repeat of one item.
sluice_status PER_SET(host_fill)(backend *host, const fill_job *job, result *r) {
  (void)r;
  uint64_t item;
  int64_t count = job->out.count;
  store_bits(&item, job->out.item_size, job->bits);
  repeat_job repeat = {sluice_numbers(&item, 1, job->out.type, SLUICE_HOST),
                       sluice_numbers(&count, 1, SLUICE_I64, SLUICE_HOST), .values = job->out};
  return host->ops->repeat(host, &repeat, &(result){0});
}

static void *spare(backend *host, int64_t bytes) { return reserve(host, FRONT_SCRATCH, bytes); }

#define MEMBER(name) .name = PER_SET(host_##name),
const backend_ops PER_SET(host_ops) = {.copy = host_copy,
                                       .spare = spare,
                                       .add_limbs = host_add_limbs,
                                       .add_values = host_add_values,
                                       EACH_OPERATION(MEMBER)};
