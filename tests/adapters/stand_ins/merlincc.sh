# A stand-in for merlincc, steered like vitis.tcl. It takes its reports from STAND_IN_HOME.
(IFS=$(printf '\t'); echo "$*") >> "$STAND_IN_HOME/calls.tsv"
if [ "$1" = -c ]; then
    case "$STAND_IN" in
        warn) echo "$STAND_IN_SAYS" >> merlin.log ;;
        fail) echo "$STAND_IN_SAYS"; exit 1 ;;
    esac
    while [ "$1" != -o ]; do shift; done
    : > "$2.mco"
    echo "INFO: [MERCC-1040] Compilation finished successfully" | tee -a merlin.log
    exit 0
fi
[ -f "$1" ] || { echo "ERROR: [MERCC-3031] File $1 not exist."; exit 1; }
reports=.merlin_prj/run/implement/exec/hls/report_merlin/final_report
mkdir -p $reports
case "$STAND_IN" in
    crash) exit 0 ;;
    killed) kill -KILL $$ ;;
    hang) exec sh "$(dirname "$0")/hang.sh" ;;
    truncate) head -c 90 "$STAND_IN_HOME/perf_est.json" > $reports/perf_est.json ;;
    fail-estimate) echo "ERROR: [MERCC-3051] Estimation failed."; exit 1 ;;
    *) cp "$STAND_IN_HOME/perf_est.json" $reports; cp "$STAND_IN_HOME/merlin.rpt" . ;;
esac
echo "INFO: [MERCC-1026] Estimation successfully." | tee -a merlin.log
