// A program from outside the project, built against the install.
#include <sluice/sluice.h>

int main(void) {
  int scores[] = {30, 32, 28, 77, 55, 12, 19};
  int64_t kept = 0;
  sluice_context *context;
  if (sluice_open(&context, NULL) != SLUICE_OK) return 1;
  sluice_status status = sluice_select(context, sluice_host(scores, 7), sluice_if(SLUICE_GT, 30),
                                       SLUICE_NONE, SLUICE_NONE, &kept);
  sluice_close(context);
  return status != SLUICE_OK || kept != 3;
}
