#!/bin/sh
# "ledger uninstall" switched this hook off. It could not take the hook out of the client's settings, so this script
# stays behind and allows every call.
exit_answered='@EXIT_ANSWERED@'
cat >/dev/null
exit "$exit_answered"
