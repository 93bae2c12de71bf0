# A tree that is hard to end: a child, an orphan in a session of its own, and this shell. Each notes its pid.
sleep 600 &
echo $! >> "$STAND_IN_HOME/pids"
(setsid sleep 600 & echo $! >> "$STAND_IN_HOME/pids")
echo $$ >> "$STAND_IN_HOME/pids"
exec sleep 600
