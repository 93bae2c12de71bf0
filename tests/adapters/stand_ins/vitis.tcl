# A stand-in for Vitis HLS: it runs the real script in a real Tcl interpreter, and proves our plumbing only.
# Arguments: the launcher's name, then the launcher's own. The environment steers it:
#   STAND_IN          what synthesis does; see csynth_design
#   STAND_IN_VERSION  the release that it claims to be
#   STAND_IN_HOME     holds report.xml, and receives calls.tsv and the pids of a hanging tree
#   STAND_IN_SAYS     a line to print when STAND_IN is "fail"

proc setting {name default} {
    expr {[info exists ::env($name)] ? $::env($name) : $default}
}

proc record {args} {
    set file [open $::env(STAND_IN_HOME)/calls.tsv a]
    puts $file [join $args \t]
    close $file
}

proc slurp {path} {
    set file [open $path]
    return [read $file][close $file]
}

proc spit {path text} {
    file mkdir [file dirname $path]
    set file [open $path w]
    puts -nonewline $file $text
    close $file
}

proc fail {line} {
    puts $line
    error "command returned error code"
}

foreach name {set_top create_clock config_compile config_interface set_directive_pipeline set_directive_unroll
              set_directive_array_partition} {
    interp alias {} $name {} record $name
}

proc open_project {reset name} {
    record open_project $reset $name
    set ::project $name
}

proc open_solution {reset name args} {
    record open_solution $reset $name {*}$args
    if {$::launcher eq "vivado_hls" && [llength $args]} {fail {ERROR: [HLS 200-101] Unknown option '-flow_target'.}}
    set ::reports $::project/$name/syn/report
}

proc config_array_partition {args} {
    record config_array_partition {*}$args
    if {$::launcher eq "vivado_hls"} {fail {ERROR: [HLS 200-101] Unknown option '-complete_threshold'.}}
}

proc set_part {part} {
    record set_part $part
    if {[string match xcmissing* $part]} {fail "ERROR: \[HLS 200-1023\] Part '$part' is not installed."}
}

# As in the real tool, both the files and the flags are lists.
proc add_files {args} {
    set kind [expr {[lindex $args 0] eq "-tb" ? "bench" : "design"}]
    lassign [lrange $args [expr {$kind eq "bench"}] end] paths _ flags
    foreach path $paths {
        record add_files $kind $path {*}$flags
        if {![file exists $path]} {fail "ERROR: \[HLS 200-70\] Cannot find any design unit in '$path'."}
        lappend ::files($kind) $path $flags
    }
}

proc compile {path flags args} {
    if {[catch {exec gcc -w {*}$flags {*}$args $path 2>@1} message]} {
        puts $message
        return 0
    }
    return 1
}

proc csynth_design {} {
    record csynth_design
    puts {INFO: [HLS 200-1510] Running: csynth_design}
    set report [slurp $::env(STAND_IN_HOME)/report.xml]
    # Another module's report is always there, and must never be taken for the top's.
    spit $::reports/a_helper_csynth.xml [string map {1234 7} $report]
    switch [setting STAND_IN ok] {
        ok {spit $::reports/csynth.xml $report}
        top-only {spit $::reports/blur_csynth.xml $report}
        truncate {spit $::reports/csynth.xml [string range $report 0 [expr {[string length $report] / 2}]]}
        crash {exit 0}
        killed {exec sh -c "kill -KILL [pid]"}
        fail {fail $::env(STAND_IN_SAYS)}
        hang {exec sh [file dirname $::stand_in]/hang.sh}
        compile {
            foreach {path flags} $::files(design) {
                if {![compile $path $flags -fsyntax-only]} {fail {ERROR: [HLS 200-70] Compilation errors found.}}
            }
            spit $::reports/csynth.xml $report
        }
    }
}

proc csim_design {} {
    record csim_design
    set build $::project/csim/build
    file mkdir $build
    set objects {}
    foreach {path flags} [concat $::files(design) $::files(bench)] {
        if {[file extension $path] ne ".c"} {
            file copy $path $build
            continue
        }
        lappend objects $build/[llength $objects].o
        if {![compile $path $flags -c -o [lindex $objects end]]} {
            fail {ERROR: [SIM 211-100] 'csim_design' failed: compilation error(s).}
        }
    }
    exec gcc {*}$objects -o $build/csim.exe
    if {[catch {exec sh -c "cd $build && ./csim.exe" >@stdout}]} {
        fail {ERROR: [SIM 211-100] 'csim_design' failed: nonzero return value.}
    }
    puts {INFO: [SIM 211-1] CSim done with 0 errors.}
}

proc cosim_design {} {
    record cosim_design
    if {[setting STAND_IN_COSIM pass] ne "pass"} {fail {ERROR: [COSIM 212-4] *** C/RTL co-simulation finished: FAIL ***}}
}

set stand_in [info script]
set arguments [lassign $argv launcher]
set options [expr {$launcher eq "vitis-run" ? "--mode hls --tcl" : "-f"}]
if {[string match *-version $arguments] && [setting STAND_IN_VERSION_OPTION yes] ne "yes"} {exit 1}
puts "  **** HLS Build v[setting STAND_IN_VERSION 2023.2] 0"
if {[string match *-version $arguments]} {exit 0}
if {[lrange $arguments 0 end-1] ne $options} {
    puts "usage: $launcher $options SCRIPT"
    exit 2
}
record launch $launcher $::env(HOME)
source [lindex $arguments end]
puts "The script did not exit, so the real tool would wait at its prompt."
exit 9
