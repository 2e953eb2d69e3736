// The queues of an event-based Monte Carlo transport code. After each step it drops the dead,
// groups the rest by their next event, so that a kernel for one event has no idle threads, and
// sorts each group by material and energy, so that neighbouring threads read neighbouring cross
// sections.
#include "support.h"

enum { PARTICLES = 120000, STEPS = 4, MATERIALS = 12, COLUMNS = 3 };

// DEAD is "none" for keys that count from 0.
enum { DEAD = -1, COLLIDE, CROSS_SURFACE, EVENTS };

typedef struct {
  int64_t count;
  int16_t *material;
  double *energy;
  int *id;
  int8_t *event;     // from a step to the next regroup
  int *queue_starts; // event e has the particles from [e] up to [e + 1]
} bank;

// Draws are by a particle's id, so the order of the bank changes nobody's history.
static int next_event(int id, int step) {
  float draw = uniform(id, 4 * step);
  return draw < 0.15f ? DEAD : draw < 0.7f ? COLLIDE : CROSS_SURFACE;
}
static double after_collision(double energy, int id, int step) {
  return energy * (0.1 + 0.9 * uniform(id, 4 * step + 1));
}
static int16_t material_at(int id, int step) {
  return (int16_t)(MATERIALS * uniform(id, 4 * step + 2));
}
static double birth_energy(int id) { return 2e6 * uniform(id, 3); }

static void load(bank b) {
  check(sluice_iota(context, sluice_device(b.id, b.count)));
#pragma omp target teams distribute parallel for device(device) firstprivate(b)
  for (int i = 0; i < b.count; i++) {
    b.material[i] = material_at(i, 0), b.energy[i] = birth_energy(i);
    b.event[i] = (int8_t)next_event(i, 0);
  }
}

// All in place, with one wait. The sort's segments are the bins, so it leaves out the dead too.
static int64_t regroup(bank b, sluice_number *total_energy) {
  sluice_array columns[COLUMNS] = {sluice_device(b.material, b.count),
                                   sluice_device(b.energy, b.count), sluice_device(b.id, b.count)};
  sluice_array queues = sluice_device(b.queue_starts, EVENTS + 1);
  int64_t alive;
  check(sluice_defer(context));
  check(sluice_bin_columns(context, sluice_skipping_none(sluice_device(b.event, b.count)), COLUMNS,
                           columns, columns, queues, SLUICE_NONE, &alive));
  check(sluice_sort_columns(context, 2, COLUMNS, columns, NULL, queues, columns, SLUICE_NONE));
  // `alive` has no value until the wait, but sluice_first passes it on within the device.
  check(sluice_sum(context, sluice_first(context, columns[1], &alive), total_energy));
  check(sluice_wait(context));
  return alive;
}

static void collide(bank b, int first, int end, int step) {
#pragma omp target teams distribute parallel for device(device) firstprivate(b)
  for (int i = first; i < end; i++) {
    b.energy[i] = after_collision(b.energy[i], b.id[i], step);
    b.event[i] = (int8_t)next_event(b.id[i], step);
  }
}

static void cross_surface(bank b, int first, int end, int step) {
#pragma omp target teams distribute parallel for device(device) firstprivate(b)
  for (int i = first; i < end; i++) {
    b.material[i] = material_at(b.id[i], step);
    b.event[i] = (int8_t)next_event(b.id[i], step);
  }
}

typedef struct {
  int event, material;
  double energy;
} state;

// What a history-based code would have for one particle, before a step.
static state follow(int id, int step) {
  state s = {next_event(id, 0), material_at(id, 0), birth_energy(id)};
  for (int done = 1; done < step && s.event != DEAD; done++) {
    if (s.event == COLLIDE) s.energy = after_collision(s.energy, id, done);
    if (s.event == CROSS_SURFACE) s.material = material_at(id, done);
    s.event = next_event(id, done);
  }
  return s;
}

// Each living particle is there once, as its history has it, in its event's queue and in order.
static void verify(bank b, const int *starts, int step) {
  int16_t *material = fetch(sluice_device(b.material, b.count));
  double *energy = fetch(sluice_device(b.energy, b.count));
  int *id = fetch(sluice_device(b.id, b.count));
  bool *is_queued = host_memory(PARTICLES);
  for (int event = 0; event < EVENTS; event++) {
    for (int i = starts[event]; i < starts[event + 1]; i++) {
      state s = follow(id[i], step);
      if (is_queued[id[i]] || s.event != event || s.material != material[i] ||
          s.energy != energy[i])
        fail("particle %d has strayed from its history", id[i]);
      if (i > starts[event] && (material[i] == material[i - 1] ? energy[i] < energy[i - 1]
                                                               : material[i] < material[i - 1]))
        fail("particle %d is out of order", id[i]);
      is_queued[id[i]] = true;
    }
  }
  for (int i = 0; i < PARTICLES; i++)
    if (!is_queued[i] && follow(i, step).event != DEAD) fail("particle %d is lost", i);
  free(is_queued), free(id), free(energy), free(material);
}

int main(void) {
  open_sluice();
  bank b = {PARTICLES,
            ON_DEVICE(int16_t, PARTICLES),
            ON_DEVICE(double, PARTICLES),
            ON_DEVICE(int, PARTICLES),
            ON_DEVICE(int8_t, PARTICLES),
            ON_DEVICE(int, EVENTS + 1)};
  load(b);
  for (int step = 1; step <= STEPS; step++) {
    sluice_number energy;
    b.count = regroup(b, &energy);
    int *starts = fetch(sluice_device(b.queue_starts, EVENTS + 1));
    verify(b, starts, step);
    collide(b, starts[COLLIDE], starts[COLLIDE + 1], step);
    cross_surface(b, starts[CROSS_SURFACE], starts[CROSS_SURFACE + 1], step);
    printf("Step %d     %" PRId64 " alive, of which %d collide, with %.17g eV in all\n", step,
           b.count, starts[COLLIDE + 1] - starts[COLLIDE], energy.f);
    free(starts);
  }
  print_checksum(COLUMNS,
                 (sluice_array[]){sluice_device(b.material, b.count),
                                  sluice_device(b.energy, b.count), sluice_device(b.id, b.count)});
  close_sluice();
}
