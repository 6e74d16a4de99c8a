# shellcheck shell=bash
# Completes profctl in bash. Verbs, flags and formats come from its --help, so they are never stale.

# _profctl_offer WORD COMPGEN-OPTION...
_profctl_offer() {
    mapfile -t COMPREPLY < <(compgen "${@:2}" -- "$1")
}

# _profctl_names WORD. Any user can choose a process's name, and compgen expands its words, so only
# plain names are offered.
_profctl_names() {
    _profctl_offer "$1" -W "$(grep -ahsxE '[A-Za-z0-9_.+-]+' /proc/[0-9]*/comm | sort -u)"
    [[ $1 != [0-9]* ]] || _profctl_offer "$1" -W "$(compgen -G '/proc/[0-9]*' | cut -d/ -f3)"
}

# _profctl_value WORD PLACEHOLDER FLAG HELP
_profctl_value() {
    case $3:$2 in
    *:FILE | *:PATH | *:DIR | *:OLD | *:NEW) compopt -o default ;;
    --format:*) _profctl_offer "$1" -W "$(sed -n 's/([^)]*)//g; s/,//g; s/^Formats://p' <<<"$4")" ;;
    --user:* | --uid:*) _profctl_offer "$1" -u ;;
    --pid:* | -p:*) _profctl_offer "$1" -W "$(compgen -G '/proc/[0-9]*' | cut -d/ -f3)" ;;
    --process:* | *:TARGET) _profctl_names "$1" ;;
    -*) _profctl_offer "$1" -W "$(grep -E -e "^  (-., )?$3[=,]" <<<"$4" |
        grep -Eo '[a-z]+(\|[a-z]+)+' | tr '|' ' ')" ;;
    esac
}

_profctl() {
    local program=${1/#\~\//$HOME/} word=$2 flag=$3 at=1 verb help placeholder
    COMPREPLY=()
    # Bash splits --flag=value into three words.
    [[ $flag != = ]] || flag=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $word != = ]] || word=
    if [[ ${COMP_WORDS[1]} == --socket ]]; then
        at=3
        [[ ${COMP_WORDS[2]-} != = ]] || at=4
    fi

    if ((COMP_CWORD < at)); then
        compopt -o default
        return
    elif ((COMP_CWORD == at)); then
        _profctl_offer "$word" -W "--help --version $("$program" --help 2>/dev/null |
            sed -n 's/^  \([a-z][a-z-]*\) .*/\1/p')"
        return
    fi

    verb=${COMP_WORDS[at]}
    for ((at++; at < COMP_CWORD; at++)); do
        [[ $verb == record && ${COMP_WORDS[at]} == -- ]] || continue
        compopt -o default
        ((at + 1 < COMP_CWORD)) || [[ $word == */* ]] || _profctl_offer "$word" -c
        return
    done

    help=$("$program" "$verb" --help-all 2>/dev/null)
    if [[ $flag =~ ^--?[a-zA-Z][a-z-]*$ ]]; then
        placeholder=$(sed -En "s/^  (-., )?$flag(, --[a-z-]+)?=([^ ]+).*/\3/p" <<<"$help")
    fi
    if [[ -n ${placeholder-} ]]; then
        _profctl_value "$word" "$placeholder" "$flag" "$help"
    elif [[ $word == -* ]]; then
        _profctl_offer "$word" -W "$(sed -En 's/^  (-., )?(--[a-z0-9-]+).*/\2/p' <<<"$help")"
    elif [[ $verb == record ]]; then
        compopt -o default
        [[ $word == */* ]] || _profctl_offer "$word" -c
    else
        _profctl_value "$word" "$(sed -En 's/.*\[OPTION\.*\] ([A-Z]+).*/\1/p' <<<"$help")" "" ""
    fi
}

complete -F _profctl profctl
