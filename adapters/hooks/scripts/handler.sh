#!/bin/sh
# Evidence Ledger's hook handler. "ledger hooks install" writes a copy for each hook, and the log holds its digest.
#
# Usage: handler.sh observe|control [SECONDS], with the client's payload on standard input. SECONDS is how long a
# call may wait for an approval. The payload stays in memory. It goes to the ledger's socket or, if that fails, to
# the fallback, a Node program that spools the payload's digests and starts the ledger.
#
# This runs before and after every tool call, so the usual path starts no programs but cat and the sender.

mode=$1
left=${2-}

# Install fills in these values.
sender='@SENDER@'
perl_program='@PERL_PROGRAM@'
socket_folder='@SOCKET_FOLDER@'
socket='@SOCKET@'
lease='@LEASE@'
node='@NODE@'
fallback='@FALLBACK@'
held_reply='@HELD_REPLY@'
exit_answered='@EXIT_ANSWERED@'
started_in='@STARTED_IN@'

exit_held=43
# How many times, a second apart, a held call tries a ledger that is restarting.
restart_tries=20

# These two are sent as HTTP headers, where a control character could start another header.
run=${LEDGER_SESSION-}
case $run in *[[:cntrl:]]*) run= ;; esac
case $started_in in *[[:cntrl:]]*) started_in= ;; esac

# The system's programs come first, so that the agent cannot put its own in their place.
users_path=$PATH
PATH=/usr/bin:/bin:$PATH

# The seconds allowed to the ledger, to the fallback after a slow ledger, and to the fallback when the ledger is down.
if [ "$mode" = control ]; then
  seconds=5 wait_if_slow=8 wait_if_down=25
else
  seconds=1 wait_if_slow=0.6 wait_if_down=1.5
fi

# Posts standard input to the socket, and prints the reply's body followed by its HTTP status. It exits as curl does:
# 0 after a whole reply, 7 if nothing listens, 26 if the lease cannot be read, and 28 on a timeout.
# Call it only in a pipeline, because it replaces its shell to save a process.
send() {
  if [ -n "$perl_program" ]; then
    # With -T and -C0, Perl ignores the variables that would load code into it or recode its bytes.
    exec "$sender" -T -C0 -e "$perl_program" "$socket" "$lease" "$mode" "$seconds" $$ "$started_in" "$run"
  fi
  exec "$sender" -q -s --noproxy '*' -m "$seconds" --unix-socket "$socket" \
    -H "@$lease" -H "ledger-delivery: $$" -H "ledger-started-in: $started_in" -H "ledger-run: $run" \
    -H content-type:application/json -H expect: -w '%{http_code}' --data-binary @- "http://ledger/hooks/$mode"
}

# Gives the payload to the fallback and prints its reply. It returns $exit_answered, $exit_held, or 0 for no reply.
fall_back() {
  [ -x "$node" ] || node=node
  case $status in 7 | 26 | 127) patience=$wait_if_down ;; *) patience=$wait_if_slow ;; esac
  unset NODE_OPTIONS
  # The fallback races a timer, and the first line from either ends the wait. A slow one finishes in the background.
  {
    (
      printf %s "$payload" |
        PATH=$users_path "$node" "$fallback" "$mode" $$ "$status" "${answer##*[!0-9]}" "$started_in" "$run"
      echo
    ) &
    (
      sleep "$patience"
      echo
    ) &
  } 2>/dev/null | {
    IFS= read -r line
    case $line in
    "reply:$held_reply") exit $exit_held ;;
    reply:*)
      printf %s "${line#reply:}"
      exit "$exit_answered"
      ;;
    esac
  }
}

# If the client had exported variables with these names, every program that we start would inherit their content.
unset payload answer
payload=$(cat)

# A call that waits for an approval is "held". We ask about it again until the ledger decides or our time is up.
deadline=
misses=0
while :; do
  [ -z "$left" ] || mode="control?left=$left"
  status=127
  answer=
  # A socket's path may be only about 100 bytes long, so the sender runs in the socket's folder.
  if [ -x "$sender" ] && cd "$socket_folder"; then
    answer=$(printf %s "$payload" | send)
    status=$?
  fi

  case $status:$answer in
  0:*200)
    printf %s "${answer%200}"
    exit "$exit_answered"
    ;;
  "0:${held_reply}202") misses=0 ;;
  # There is no sender, or the ledger refused the request, so another try would not help.
  127:* | 0:*4??) misses=$restart_tries ;;
  # Only a call that is already held waits for the ledger to come back.
  *) if [ -n "$deadline" ] && sleep 1; then misses=$((misses + 1)); else misses=$restart_tries; fi ;;
  esac

  if [ $misses -ge $restart_tries ]; then
    fall_back
    status=$?
    [ $status = $exit_held ] || exit $status
  fi

  now=$(date +%s)
  : "${deadline:=$((now + left))}"
  left=$((deadline - now))
  [ $left -gt 0 ] || exit 1
done
