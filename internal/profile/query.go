package profile

// publicTarget has the fields of epcompat.Target, which this package cannot import. A new one there fails to compile here.
type publicTarget[T any] = struct {
	EP, Device, SoC       string
	EPVersion, ORTVersion string
	Options               map[string]string
	Profile               string
	Then                  []T
}

// QueryOf returns the query for the first provider of an epcompat.Target.
func QueryOf[T ~publicTarget[T]](target T) Query {
	t := publicTarget[T](target)
	return Query{EP: t.EP, Device: t.Device, SoC: t.SoC, EPVersion: t.EPVersion, ORTVersion: t.ORTVersion, Options: t.Options, File: t.Profile}
}
