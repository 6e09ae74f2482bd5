#include "analyzer/cli/manual.h"

#include <fmt/core.h>

#include "analyzer/cli/help.h"

namespace heapbuddy {
namespace {

// One line of running text.
std::string roff(std::string_view text) {
  std::string line = "\\&";
  for (const char letter : text) {
    line += letter == '-'    ? "\\-"
            : letter == '\\' ? "\\e"
            : letter == '\'' ? "\\(aq"
                             : std::string(1, letter);
  }
  return line + "\n";
}

std::string man_section(const Command& command) {
  std::string section =
      ".SS " + roff(fmt::format("{} [OPTION]... {}", command.name, command.operands));
  section += roff(command.description);
  for (const Option& option : command.options) {
    section += ".TP\n.B " + roff(spelling_of(option)) + roff(option.help);
  }
  section += ".PP\n.EX\n";
  for (const char* example : command.examples) {
    section += roff(std::string("heap-buddy ") + example);
  }
  return section + ".EE\n";
}

// The literal words among a value's alternatives: "peak last" for N|peak|last.
std::string choices_of(const Option& option) {
  const std::string_view value = option.value != nullptr ? option.value : "";
  if (value.find('|') == std::string_view::npos) return "";
  std::string choices;
  for (size_t start = 0, end = 0; start < value.size(); start = end + 1) {
    end = std::min(value.find('|', start), value.size());
    if (value[start] < 'A' || value[start] > 'Z') {
      choices += fmt::format(" {}", value.substr(start, end - start));
    }
  }
  return choices;
}

}  // namespace

std::string man_page() {
  std::string page = ".TH HEAP-BUDDY 1 \"\" \"" PACKAGE_STRING R"("
.SH NAME
heap\-buddy \- a heap profiler for Mono
.SH SYNOPSIS
.nf
mono \-\-profile=heap\-buddy[:PATH[,key=value]...] app.exe
heap\-buddy COMMAND [LOG] [OPTION]...
heap\-buddy [LOG] [COMMAND] [WORD]...
.fi
.SH DESCRIPTION
A module records every allocation of a Mono program by type and backtrace, in a log that stays
readable if the program is killed. This analyzer reads it. LOG defaults to
.I outfile
and COMMAND to
.BR summary .
The module's keys are the options of
.BR run .
Sizes are written as 512k, 1.5G or 10MiB, in powers of 1024; times as 20ms, 30s or 5min.
.SH COMMANDS
)";
  for (const Command& command : all_commands()) page += man_section(command);
  return page + R"(.SH ENVIRONMENT
.TP
.B HEAP_BUDDY_GCLOG
The default of the module's gclog key.
.TP
.B COLUMNS
The width that text is fitted to.
.SH EXIT STATUS
0 when done, even for a crashed log; 1 when a check fails; 2 for bad usage or unreadable input.
.SH SEE ALSO
.BR mono (1),
.BR mprof\-report (1)
)";
}

std::string bash_completion() {
  std::string names;
  std::string options;
  std::string values;
  for (const Command& command : all_commands()) {
    names += fmt::format(" {}", command.name);
    options += fmt::format("      {}) words='--help", command.name);
    for (const Option& option : command.options) {
      options += fmt::format(" --{}", option.name);
      if (const std::string choices = choices_of(option); !choices.empty()) {
        values += fmt::format("    '{} --{}') words='{}' ;;\n", command.name, option.name, choices);
      }
    }
    options += "' ;;\n";
  }
  return fmt::format(R"sh(# shellcheck shell=bash
_heap_buddy() {{
  local commands='{} ' command='' words='' word
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}}
  [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  [[ $current == = ]] && current=''
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    [[ -z $command && $commands == *" $word "* ]] && command=$word
  done
  if [[ -z $command ]]; then
    words="$commands --help --version"
  elif [[ $current == -* ]]; then
    case $command in
{}    esac
  fi
  case "$command $previous" in
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _heap_buddy heap-buddy
)sh",
                     names, options, values);
}

}  // namespace heapbuddy
