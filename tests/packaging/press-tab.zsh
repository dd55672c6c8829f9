# Types $1 and a tab into a zsh that has the completions in $FOLDER, and prints the resulting line.
zmodload zsh/zpty
zpty shell TERM=dumb timeout --foreground 60 zsh -f -i
zpty -w shell 'fpath=($FOLDER $fpath); autoload compinit; compinit -D -u; bindkey -e'
zpty -w shell 'report() { print "<""<$BUFFER>"">" }; zle -N report; bindkey "^T" report'
zpty -w shell 'PS1="rea""dy"'
zpty -r shell seen '*ready*'
zpty -w -n shell "$1"$'\t\C-t'
zpty -r shell seen '*<<*>>*'
zpty -d shell
print -r -- "${${seen##*<<}%%>>*}"
