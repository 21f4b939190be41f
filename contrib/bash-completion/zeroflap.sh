# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Completion for zfctl, zffleet and zeroflapd. Commands and options come from --help.

# Offer the lines of standard input. Not with compgen -W, which would expand a port's name.
_zeroflap_offer() {
	local word
	while IFS= read -r word; do
		[[ $word != "$1"* ]] || COMPREPLY+=("$(printf %q "$word")")
	done
}

_zeroflap() {
	local program=$1 current=$2 previous=$3 command='' socket=() help option i
	COMPREPLY=()
	for ((i = 1; i < COMP_CWORD; i++)); do
		case ${COMP_WORDS[i]} in
		--socket | --db)
			option=${COMP_WORDS[i]}
			[[ ${COMP_WORDS[++i]} != = ]] || ((++i))
			[[ $option != --socket ]] || socket=(--socket "${COMP_WORDS[i]}")
			;;
		-*) ;;
		*) command=${command:-${COMP_WORDS[i]}} ;;
		esac
	done
	[[ $program != *zeroflapd && $command != help ]] || command=
	help=$("$program" ${command:+"$command"} --help 2>/dev/null | grep -v '^Example')

	if [[ $current == -* ]]; then
		_zeroflap_offer "$current" < <(grep -oE -e '--[a-z][a-z-]+' <<<"$help --help" | sort -u)
	elif [[ $previous == --* && $help =~ $previous\ (FILE|DIR|PATH) ]]; then
		compopt -o default 2>/dev/null
	elif [[ $previous == --format ]]; then
		_zeroflap_offer "$current" < <(grep -m1 -e '--format [a-z]' <<<"$help" |
			sed 's/.*--format \([a-z|]*\).*/\1/; y/|/\n/')
	elif [[ $previous == plan && $command == plan ]]; then
		_zeroflap_offer "$current" <<<$'mtbf\nspares\ntimeout'
	elif [[ $previous == --* && $help =~ $previous\ [A-Z] ]]; then
		return
	elif [[ -z $command ]]; then
		_zeroflap_offer "$current" < <(sed -n 's/^  \([a-z][a-z-]*\)  *[A-Z].*/\1/p' <<<"$help")
	else
		[[ ${help%%$'\n'*} != *FILE* ]] || compopt -o default 2>/dev/null
		[[ $program == *zfctl && ${help%%$'\n'*} == *PORT* ]] || return 0
		_zeroflap_offer "$current" < <(timeout 2 "$program" "${socket[@]}" status --json \
			2>/dev/null | jq -r '.ports[].port' 2>/dev/null)
	fi
}

complete -F _zeroflap zfctl zffleet zeroflapd
