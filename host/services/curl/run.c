/* run.c: one caller's list of requests, which go side by side. */
#include "services/curl/run.h"

void run_prepare(struct run *run, struct fetch *fetches, size_t count, struct arena *arena) {
    run->next = fetches;
    run->end = fetches + count;
    run->arena = arena;
    run->slots = count < RUN_MAX_SLOTS ? count : RUN_MAX_SLOTS;
    for (size_t slot = 0; slot < run->slots; slot++)
        run->transfers[slot].fetch = NULL;
}

bool run_tend(struct run *run, struct agent *agent, struct instant now, struct instant *until) {
    bool running = false;
    for (struct transfer *transfer = run->transfers; transfer < run->transfers + run->slots; transfer++) {
        if (transfer->fetch && transfer->deadline.ns <= now.ns)
            transfer_fail(transfer, "timeout", "no complete answer within %.0f ms (timeout_ms)",
                          transfer->hop.timeout_ms);
        for (; !transfer->fetch && run->next < run->end; run->next++)
            if (!run->next->response.failure)
                transfer_start(transfer, run->next, agent, run->arena);
        if (transfer->fetch) {
            running = true;
            *until = instant_earlier(*until, transfer->deadline);
        }
    }
    return running;
}

void run_fail(struct run *run, const char *code, const char *reason) {
    for (size_t slot = 0; slot < run->slots; slot++)
        if (run->transfers[slot].fetch)
            transfer_fail(&run->transfers[slot], code, "%s", reason);
    while (run->next < run->end)
        run->next++->response = (struct fetch_response){.failure = code, .reason = slice_of(reason)};
}
