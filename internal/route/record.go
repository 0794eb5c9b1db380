package route

import (
	"fmt"
	"slices"
	"time"

	"github.com/crawler/crawler/internal/wire"
)

// This file holds the stored form of a task's data, which is a trail, and of a
// memo, which is a trail and a list of edges.

// A stored trail starts with its version. Version 2 is version 1 followed by a
// list of extra fields. Only a trail that has an extra field is written that way.
const (
	plainVersion    = 1
	extendedVersion = 2
)

// An extra is a field that version 1 has no room for.
type extra struct {
	tag   int
	value string
}

// The tags of the extra fields. To add a field, give it a tag here, and a line in
// extras and in setExtra.
const (
	tagSavedAttempt = iota + 1
	tagWasParked
	tagFailedBefore
	tagCheckStore
	tagMovedSeed
	tagReferrerPolicy
	tagParentSum
	tagMethod
	tagContentType
	tagBody
	tagMaybeSent
	tagSendID
	tagUrgent
	tagNotBefore
)

// extras returns those of t's extra fields that are set.
func (t *Trail) extras() (list []extra) {
	add := func(isSet bool, tag int, value string) {
		if isSet {
			list = append(list, extra{tag, value})
		}
	}
	add(t.SavedAttempt, tagSavedAttempt, "")
	add(t.WasParked, tagWasParked, "")
	add(t.FailedBefore, tagFailedBefore, "")
	add(t.CheckStore, tagCheckStore, "")
	add(t.MovedSeed != "", tagMovedSeed, t.MovedSeed)
	add(t.ReferrerPolicy != "", tagReferrerPolicy, t.ReferrerPolicy)
	add(t.ParentSum != "", tagParentSum, t.ParentSum)
	add(t.Payload.Method != "", tagMethod, t.Payload.Method)
	add(t.Payload.ContentType != "", tagContentType, t.Payload.ContentType)
	add(t.Payload.Body != "", tagBody, t.Payload.Body)
	add(t.MaybeSent, tagMaybeSent, "")
	add(t.SendID != "", tagSendID, t.SendID)
	add(t.Urgent, tagUrgent, "")
	if !t.NotBefore.IsZero() {
		add(true, tagNotBefore, t.NotBefore.UTC().Format(time.RFC3339Nano))
	}
	return list
}

func (t *Trail) setExtra(e extra) error {
	switch e.tag {
	case tagSavedAttempt:
		t.SavedAttempt = true
	case tagWasParked:
		t.WasParked = true
	case tagFailedBefore:
		t.FailedBefore = true
	case tagCheckStore:
		t.CheckStore = true
	case tagMovedSeed:
		t.MovedSeed = e.value
	case tagReferrerPolicy:
		t.ReferrerPolicy = e.value
	case tagParentSum:
		t.ParentSum = e.value
	case tagMethod:
		t.Payload.Method = e.value
	case tagContentType:
		t.Payload.ContentType = e.value
	case tagBody:
		t.Payload.Body = e.value
	case tagMaybeSent:
		t.MaybeSent = true
	case tagSendID:
		t.SendID = e.value
	case tagUrgent:
		t.Urgent = true
	case tagNotBefore:
		return t.NotBefore.UnmarshalText([]byte(e.value))
	default:
		return fmt.Errorf("it has a field (%d) that this version does not know", e.tag)
	}
	return nil
}

func (t *Trail) encode() []byte {
	version, extras := plainVersion, t.extras()
	if len(extras) > 0 {
		version = extendedVersion
	}
	b := wire.AppendInt(make([]byte, 0, len(t.Parent)+len(t.Data)+16), version)
	b = wire.AppendString(b, t.Parent)
	b = wire.AppendString(b, t.From)
	b = wire.AppendInt(b, t.Depth)
	b = wire.AppendInt(b, len(t.Chain))
	for _, url := range t.Chain {
		b = wire.AppendString(b, url)
	}
	b = wire.AppendBool(b, t.Returned)
	b = wire.AppendBool(b, t.Asset)
	b = wire.AppendInt(b, t.Nesting)
	b = wire.AppendBool(b, t.Guessed)
	b = wire.AppendInt(b, t.Attempts)
	b = wire.AppendString(b, t.Data)
	if version == extendedVersion {
		b = wire.AppendInt(b, len(extras))
		for _, e := range extras {
			b = wire.AppendString(wire.AppendInt(b, e.tag), e.value)
		}
	}
	return b
}

func readTrail(r *wire.Reader) (Trail, error) {
	version := r.Int()
	if version != plainVersion && version != extendedVersion {
		return Trail{}, fmt.Errorf("its state has format %d, and this version reads up to %d", version, extendedVersion)
	}
	t := Trail{Parent: r.Text(), From: r.Text(), Depth: r.Int()}
	for range r.Count() {
		t.Chain = append(t.Chain, r.Text())
	}
	t.Returned, t.Asset = r.Bool(), r.Bool()
	t.Nesting, t.Guessed, t.Attempts, t.Data = r.Int(), r.Bool(), r.Int(), r.Text()
	if version == extendedVersion {
		for range r.Count() {
			if err := t.setExtra(extra{r.Int(), r.Text()}); err != nil {
				return Trail{}, err
			}
		}
	}
	return t, r.Err()
}

// A stored edge packs these into one byte, because memos are most of the memory
// of a crawl that has a depth limit.
const (
	costBits = 0b0011
	isAsset  = 0b0100
	hasData  = 0b1000
	isUrgent = 0b10000
)

func (e *Edges) encode() []byte {
	b := wire.AppendInt(slices.Grow(e.Trail.encode(), 32*len(e.List)), len(e.List))
	prev := e.Trail.Parent
	for _, edge := range e.List {
		key := string(edge.Action) + edge.URL
		b = wire.AppendDelta(b, prev, key)
		flags := int(edge.Cost)
		if edge.Asset {
			flags |= isAsset
		}
		if edge.Urgent {
			flags |= isUrgent
		}
		if edge.Data == "" {
			b = wire.AppendInt(b, flags)
		} else {
			b = wire.AppendString(wire.AppendInt(b, flags|hasData), edge.Data)
		}
		if p := edge.Payload; edge.Action == Send {
			b = wire.AppendString(wire.AppendString(wire.AppendString(b, p.Method), p.ContentType), p.Body)
		}
		prev = key
	}
	return append([]byte(nil), b...) // A memo is kept for the whole crawl, so drop the spare capacity.
}

func decodeEdges(memo []byte) (Edges, error) {
	r := wire.NewReader(memo)
	trail, err := readTrail(r)
	if err != nil {
		return Edges{}, err
	}
	e := Edges{Trail: trail, List: make([]Edge, r.Count())}
	key := trail.Parent
	for i := range e.List {
		key = r.Delta(key)
		action, url, err := splitKey(key)
		if err != nil {
			return Edges{}, err
		}
		flags := r.Int()
		e.List[i] = Edge{Action: action, URL: url, Cost: Cost(flags & costBits), Asset: flags&isAsset != 0, Urgent: flags&isUrgent != 0}
		if flags&hasData != 0 {
			e.List[i].Data = r.Text()
		}
		if action == Send {
			e.List[i].Payload = &Payload{Method: r.Text(), ContentType: r.Text(), Body: r.Text()}
		}
	}
	return e, r.Err()
}
