//go:build !noort && (linux || darwin || windows) && (amd64 || arm64)

package native

import (
	"errors"
	"maps"
	"runtime"
	"slices"
	"strings"
	"time"
)

func (s *server) load(m Model, o Options) (Reply, Fault) {
	options := s.out(fnCreateSessionOptions)
	defer s.get(fnReleaseSessionOptions, options)
	s.configure(options, o)
	for _, p := range o.Providers {
		s.appendProvider(options, p, o.SkipCompile)
	}
	if s.err != nil {
		return Reply{}, FaultProvider
	}
	memory := func() int64 { return 0 }
	if o.Production {
		memory = peakMemory
	}
	var session handle
	base, start := memory(), time.Now()
	if len(m.Bytes) > 0 {
		session = s.out(fnCreateSessionFromArray, s.env, m.Bytes, len(m.Bytes), options)
	} else if session = s.out(fnCreateSession, s.env, nativePath(m.Path), options); s.err != nil {
		// The path is often a temporary one, and the caller knows it anyway.
		s.err = errors.New(strings.TrimPrefix(s.err.Error(), "Load model from "+m.Path+" failed:"))
	}
	if s.err != nil {
		return Reply{}, FaultModel
	}
	took := time.Since(start)
	s.lastSession++
	s.sessions[s.lastSession] = session
	return Reply{
		Times:      []time.Duration{took},
		BaseBytes:  base,
		PeakBytes:  memory(),
		Session:    s.lastSession,
		Assignment: s.assignment(session),
		Inputs:     s.names(session, fnSessionGetInputCount, fnSessionGetInputName),
		Outputs:    s.names(session, fnSessionGetOutputCount, fnSessionGetOutputName),
	}, FaultModel
}

func (s *server) configure(options handle, o Options) {
	severity := logError
	if o.Log {
		severity = logVerbose
	}
	s.do(fnUpdateEnvWithCustomLogLevel, s.env, severity)
	s.do(fnSetSessionLogSeverityLevel, options, severity)
	s.do(fnSetSessionGraphOptimizationLevel, options, map[Level]int{LevelNone: 0, LevelBasic: 1, LevelAll: 99}[o.Level])
	s.do(fnSetIntraOpNumThreads, options, o.Threads)
	config := map[string]string{"session.record_ep_graph_assignment_info": "1"}
	if !o.Production {
		s.do(fnDisableCpuMemArena, options) // an arena would hold on to the peak of every session
		config["session.intra_op.allow_spinning"] = "0"
	}
	maps.Copy(config, o.Config)
	for key, value := range config {
		s.do(fnAddSessionConfigEntry, options, key, value)
	}
	for name, size := range o.Dims {
		s.do(fnAddFreeDimensionOverrideByName, options, name, size)
	}
	if o.Optimized {
		s.do(fnSetOptimizedModelFilePath, options, nativePath(OptimizedFile))
	}
}

func (s *server) assignment(session handle) []Group {
	var groups []Group
	for _, subgraph := range s.list(fnSessionGetEpGraphAssignmentInfo, session) {
		group := Group{Provider: ShortName(goString(s.out(fnEpAssignedSubgraphGetEpName, subgraph)))}
		for _, node := range s.list(fnEpAssignedSubgraphGetNodes, subgraph) {
			group.Nodes = append(group.Nodes, Node{
				Name:   goString(s.out(fnEpAssignedNodeGetName, node)),
				Domain: goString(s.out(fnEpAssignedNodeGetDomain, node)),
				Op:     goString(s.out(fnEpAssignedNodeGetOperatorType, node)),
			})
		}
		groups = append(groups, group)
	}
	return groups
}

func (s *server) names(session handle, count, name function) []string {
	var names []string
	for i := range s.out(count, session) {
		text := s.out(name, session, i, s.allocator)
		names = append(names, goString(text))
		s.do(fnAllocatorFree, s.allocator, text)
	}
	return names
}

// arguments copies inputs into the runtime's memory. The caller releases them.
func (s *server) arguments(inputs map[string]Value) (names []string, arguments []handle) {
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		if inputs[name].Kind != None {
			names = append(names, name)
			arguments = append(arguments, s.newValue(inputs[name]))
		}
	}
	return names, arguments
}

// time runs a session at least once, and reads no result.
func (s *server) time(session handle, q Request) (times []time.Duration) {
	names, arguments := s.arguments(q.Inputs)
	defer s.release(arguments)
	// The names are made ready once, so that only the runtime's own work is timed.
	var pinner runtime.Pinner
	defer pinner.Unpin()
	results := make([]handle, len(q.Outputs))
	call := []any{session, 0, word(&pinner, names), word(&pinner, arguments), len(names), word(&pinner, q.Outputs), len(q.Outputs), word(&pinner, results)}
	for begin := time.Now(); s.err == nil && (len(times) == 0 || len(times) < q.Runs && time.Since(begin) < q.Budget); {
		start := time.Now()
		s.do(fnRun, call...)
		times = append(times, time.Since(start))
		s.release(results)
		clear(results)
	}
	return times
}

func (s *server) run(session handle, inputs map[string]Value, outputs []string) []Value {
	names, arguments := s.arguments(inputs)
	defer s.release(arguments)
	results := make([]handle, len(outputs))
	s.do(fnRun, session, 0, names, arguments, len(names), outputs, len(outputs), results)
	values := make([]Value, len(results))
	for i, result := range results {
		values[i] = s.readValue(result)
	}
	return values
}

func (s *server) release(values []handle) {
	for _, value := range values {
		s.get(fnReleaseValue, value)
	}
}
