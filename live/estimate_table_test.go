package live

import "testing"

func TestEstimateOfMoreCyclesThan31BitsHold(t *testing.T) {
	const table = "0,BACKEND,0,US,BACKEND,ROOT,Performance Estimates\n" +
		"0,BACKEND,18446744071812839484,CYCLES,BACKEND,SUB-EVENT,Simulated (Accelerator exec cycles)\n"
	if e := (Estimate{Partitions: 1}); e.read(table) {
		t.Error("cycles alone, as QNN 2.5 gives them, pass for a time of 0")
	}
	const time = "0,BACKEND,1600971,US,BACKEND,SUB-EVENT,Simulated (Accelerator exec time us)\n"
	if e := (Estimate{Partitions: 1}); !e.read(table+time) || e.Cycles != 2398255164 {
		t.Errorf("got %d cycles", e.Cycles)
	}
}
