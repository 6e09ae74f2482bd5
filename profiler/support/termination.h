#pragma once

namespace heapbuddy {

// Calls `callback`, from a signal handler, before SIGTERM, SIGINT or SIGHUP ends the process as
// it would have anyway. A signal that is ignored or handled, now or later, is left alone.
void watch_for_termination(void (*callback)(int signal));

// Some libraries, such as SDL and ncurses, handle these signals only if they find them at their
// defaults. Once a library is loaded that could, this puts them back. Call it before the program
// can have called into a new library.
void yield_termination_to_libraries();

}  // namespace heapbuddy
