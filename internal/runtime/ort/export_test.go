package ort

// KillWorker makes the worker die as it would in a crash.
func (r *Runtime) KillWorker() { _ = r.worker.cmd.Process.Kill() }
