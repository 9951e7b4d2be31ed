package kiln

// A Dim is one axis of a declared shape.
type Dim struct {
	Size int64  // -1 if it is not fixed
	Name string // of a size that is not fixed, or ""
}

// Fixed is an axis of one size.
func Fixed(size int64) Dim { return Dim{Size: size} }

// Dynamic is an axis whose size varies. One plan serves all the values of a named size from 2 up, and one with an
// empty name is free, as in a file.
func Dynamic(name string) Dim { return Dim{Size: -1, Name: name} }

// ValueInfo is what a model declares about an input or output.
type ValueInfo struct {
	Name     string
	DType    DType // 0 if an output declares none
	Shape    []Dim
	Unranked bool // no shape is declared, not even a scalar's
}

func (raw *cValueInfo) toGo() ValueInfo {
	info := ValueInfo{Name: goString(raw.name), DType: raw.dtype, Unranked: raw.rank < 0}
	for d := range raw.rank {
		info.Shape = append(info.Shape, Dim{raw.shape[d], goString(raw.dimNames[d])})
	}
	return info
}

func (f *frame) valueInfo(info ValueInfo) *cValueInfo {
	raw := sized[cValueInfo]()
	raw.name, raw.dtype, raw.rank = f.text(info.Name), info.DType, f.narrow(len(info.Shape))
	if info.Unranked {
		raw.rank = -1
	}
	for d, dim := range info.Shape[:min(len(info.Shape), MaxRank)] {
		raw.shape[d], raw.dimNames[d] = dim.Size, f.text(dim.Name)
	}
	return raw
}
