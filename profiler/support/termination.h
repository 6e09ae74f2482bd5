#pragma once

namespace heapbuddy {

// Calls `callback`, from a signal handler, before SIGTERM, SIGINT or SIGHUP ends the process as it
// would have anyway. The handler stands in for the default action only, and the program cannot see
// it: libraries such as SDL and ncurses handle these signals only if they find them at their
// defaults. Where it cannot be hidden, it is not installed. Call it once, before the program
// starts. If `callback` returns false the process goes on, and must be sent the signal again.
void watch_for_termination(bool (*callback)(int signal));

}  // namespace heapbuddy
