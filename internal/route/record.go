package route

import (
	"fmt"
	"slices"
	"strconv"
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
	tagWentToBack = iota + 1
	tagWasParked
	tagHasFailed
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
	tagRefunds
	tagOutages
)

// extras returns those of t's extra fields that are set.
func (t *Trail) extras() (list []extra) {
	add := func(isSet bool, tag int, value string) {
		if isSet {
			list = append(list, extra{tag, value})
		}
	}
	add(t.Tries.WentToBack, tagWentToBack, "")
	add(t.Tries.WasParked, tagWasParked, "")
	add(t.Tries.HasFailed, tagHasFailed, "")
	add(t.Tries.CheckStore, tagCheckStore, "")
	add(t.Path.MovedSeed != "", tagMovedSeed, t.Path.MovedSeed)
	add(t.Path.ReferrerPolicy != "", tagReferrerPolicy, t.Path.ReferrerPolicy)
	add(t.Path.ParentSum != "", tagParentSum, t.Path.ParentSum)
	add(t.Send.Method != "", tagMethod, t.Send.Method)
	add(t.Send.ContentType != "", tagContentType, t.Send.ContentType)
	add(t.Send.Body != "", tagBody, t.Send.Body)
	add(t.Tries.MaybeSent, tagMaybeSent, "")
	add(t.Hops.SendID != "", tagSendID, t.Hops.SendID)
	add(t.Path.Urgent, tagUrgent, "")
	add(t.Tries.Refunds != 0, tagRefunds, strconv.Itoa(t.Tries.Refunds))
	add(t.Tries.Outages != 0, tagOutages, strconv.Itoa(t.Tries.Outages))
	if !t.Tries.NotBefore.IsZero() {
		add(true, tagNotBefore, t.Tries.NotBefore.UTC().Format(time.RFC3339Nano))
	}
	return list
}

func (t *Trail) setExtra(e extra) (err error) {
	switch e.tag {
	case tagWentToBack:
		t.Tries.WentToBack = true
	case tagWasParked:
		t.Tries.WasParked = true
	case tagHasFailed:
		t.Tries.HasFailed = true
	case tagCheckStore:
		t.Tries.CheckStore = true
	case tagMovedSeed:
		t.Path.MovedSeed = e.value
	case tagReferrerPolicy:
		t.Path.ReferrerPolicy = e.value
	case tagParentSum:
		t.Path.ParentSum = e.value
	case tagMethod:
		t.Send.Method = e.value
	case tagContentType:
		t.Send.ContentType = e.value
	case tagBody:
		t.Send.Body = e.value
	case tagMaybeSent:
		t.Tries.MaybeSent = true
	case tagSendID:
		t.Hops.SendID = e.value
	case tagUrgent:
		t.Path.Urgent = true
	case tagNotBefore:
		err = t.Tries.NotBefore.UnmarshalText([]byte(e.value))
	case tagRefunds:
		t.Tries.Refunds, err = strconv.Atoi(e.value)
	case tagOutages:
		t.Tries.Outages, err = strconv.Atoi(e.value)
	default:
		err = fmt.Errorf("it has a field (%d) that this version does not know", e.tag)
	}
	return err
}

func (t *Trail) encode() []byte {
	version := plainVersion
	extras := t.extras()
	if len(extras) > 0 {
		version = extendedVersion
	}
	b := wire.AppendInt(make([]byte, 0, len(t.Path.Parent)+len(t.Path.Data)+16), version)
	b = wire.AppendString(b, t.Path.Parent)
	b = wire.AppendString(b, t.Path.From)
	b = wire.AppendInt(b, t.Path.Depth)
	b = wire.AppendInt(b, len(t.Hops.Chain))
	for _, url := range t.Hops.Chain {
		b = wire.AppendString(b, url)
	}
	b = wire.AppendBool(b, t.Hops.Returned)
	b = wire.AppendBool(b, t.Path.Asset)
	b = wire.AppendInt(b, t.Path.Nesting)
	b = wire.AppendBool(b, t.Path.Guessed)
	b = wire.AppendInt(b, t.Tries.Attempts)
	b = wire.AppendString(b, t.Path.Data)
	if version == extendedVersion {
		b = wire.AppendInt(b, len(extras))
		for _, e := range extras {
			b = wire.AppendInt(b, e.tag)
			b = wire.AppendString(b, e.value)
		}
	}
	return b
}

func readTrail(r *wire.Reader) (Trail, error) {
	version := r.Int()
	if version != plainVersion && version != extendedVersion {
		return Trail{}, fmt.Errorf("its state has format %d, and this version reads up to %d", version, extendedVersion)
	}
	var t Trail
	t.Path.Parent = r.Text()
	t.Path.From = r.Text()
	t.Path.Depth = r.Int()
	for range r.Count() {
		t.Hops.Chain = append(t.Hops.Chain, r.Text())
	}
	t.Hops.Returned = r.Bool()
	t.Path.Asset = r.Bool()
	t.Path.Nesting = r.Int()
	t.Path.Guessed = r.Bool()
	t.Tries.Attempts = r.Int()
	t.Path.Data = r.Text()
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
	const usualEdgeBytes = 32
	b := slices.Grow(e.Trail.encode(), usualEdgeBytes*len(e.List))
	b = wire.AppendInt(b, len(e.List))
	prev := e.Trail.Path.Parent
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
			b = wire.AppendInt(b, flags|hasData)
			b = wire.AppendString(b, edge.Data)
		}
		if edge.Action == Send {
			b = wire.AppendString(b, edge.Payload.Method)
			b = wire.AppendString(b, edge.Payload.ContentType)
			b = wire.AppendString(b, edge.Payload.Body)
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
	key := trail.Path.Parent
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
