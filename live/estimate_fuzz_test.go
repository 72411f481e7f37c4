package live

import "testing"

func FuzzEstimateTable(f *testing.F) {
	f.Add("0,BACKEND,0,US,BACKEND,ROOT,Performance Estimates\r\n0,BACKEND,7,CYCLES,BACKEND,SUB-EVENT,Simulated (Accelerator exec cycles)\r\n", uint8(1))
	f.Fuzz(func(t *testing.T, table string, partitions uint8) {
		if e := (Estimate{Partitions: int(partitions)}); e.read(table) && e.Cycles <= 0 {
			t.Errorf("an estimate of %d cycles", e.Cycles)
		}
	})
}
