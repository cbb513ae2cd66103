# Bash completion for sluice. It asks the executable, so it knows every subcommand and option.

# Not the command as typed, which may be a checkout's launcher and would start a build.
_sluice_prefix=$(dirname "$(realpath "${BASH_SOURCE[0]}")")/../../..
_sluice_executable=$_sluice_prefix/bin/sluice

_sluice() {
  local word=$2 previous=$3 command=() help entry words=
  ((COMP_CWORD == 1)) || command=("${COMP_WORDS[1]}")
  help=$("$_sluice_executable" "${command[@]}" --help 2>/dev/null)
  if [[ $word == -* ]]; then
    words=$(grep -oE -- '^ +(-[a-z], *)?--[a-z-]+' <<<"$help")
  elif ((COMP_CWORD == 1)); then
    words=$(sed '1,/^subcommands:/Id' <<<"$help" | grep -oE '^  [a-z-]+')
  elif [[ $previous == --case ]]; then
    # Those of the shipped suite, which start with their name or else their sequence.
    words=$(grep -soE '[{] *"(name|sequence)": *"[^"]+' "$_sluice_prefix/share/sluice/suites/nightly.json" | sed 's/.*"//')
  elif [[ $previous == --* ]]; then
    entry=$(grep -E -- "^ +(-[a-z], *)?$previous " <<<"$help")
    [[ $entry =~ :\{([^}]*)\} ]] && words=${BASH_REMATCH[1]}
  elif ((COMP_CWORD == 2)) && [[ $help =~ \[OPTIONS\]\ (sequence|detector) ]]; then
    entry=${BASH_REMATCH[1]}
    words=$("$_sluice_executable" list 2>/dev/null | sed -n "s/^${entry}s: //p")
  fi
  mapfile -t COMPREPLY < <(compgen -W "${words//,/ }" -- "$word")
}

# Where nothing fits, file names.
complete -o default -F _sluice sluice
