package broker

import (
	"context"
	"errors"
	"time"

	"weir/internal/resource"
	"weir/internal/stream"
	"weir/repository"
)

// ErrNoStream is for a stream that the OCI dialect refers to by an id, which says nothing to a person.
var ErrNoStream = stream.Errorf(stream.StreamNotFound, "there is no such stream")

// Placement names a pool or, failing that, a compartment whose default pool is meant.
type Placement struct {
	Pool        stream.ID
	Compartment string
}

// StreamResources lists streams, deleted ones included.
func (o *OCI) StreamResources(ctx context.Context, q resource.Query) ([]*resource.Stream, error) {
	return o.store.OCIStreams(ctx, q)
}

// StreamResource returns a stream. Only its id finds one that has been deleted.
func (o *OCI) StreamResource(ctx context.Context, ref Ref) (*resource.Stream, error) {
	return streamResource(ctx, o.store, ref)
}

func streamResource(ctx context.Context, store *repository.Store, ref Ref) (*resource.Stream, error) {
	q := resource.Query{ID: ref.ID}
	if ref.ID == 0 {
		q.Name, q.Deleted = ref.Name, new(false)
	}
	streams, err := store.OCIStreams(ctx, q)
	if err != nil {
		return nil, err
	} else if len(streams) == 0 {
		return nil, ErrNoStream
	}
	return streams[0], nil
}

// CreateStreamResource makes a stream with the name, partitions, retention and tags of want.
func (o *OCI) CreateStreamResource(ctx context.Context, want resource.Stream, at Placement) (*resource.Stream, *resource.Work, error) {
	settings := stream.Defaults()
	settings.Partitions, settings.Retention = want.Partitions, time.Duration(want.RetentionHours)*time.Hour
	if err := settings.Check(stream.Settings{}); err != nil {
		return nil, nil, err
	}
	work, err := o.store.ChangeOCI(ctx, "", func(tx *repository.Store) (*resource.Work, error) {
		created, err := tx.CreateStream(ctx, want.Name, settings)
		if errors.Is(err, repository.ErrStale) {
			return nil, stream.Errorf(resource.Exists, "there is already a stream %q, and names are shared by all compartments and pools; use that one, or another name", want.Name)
		} else if err != nil {
			return nil, err
		}
		want.ID, want.CreatedAt = created.ID, created.CreatedAt
		err = putInPool(ctx, tx, &want, at)
		return streamWork(resource.Create, &want), err
	})
	return &want, work, err
}

// UpdateStreamResource changes a stream's tags, and moves it unless to is zero.
func (o *OCI) UpdateStreamResource(ctx context.Context, ref Ref, ifMatch string, tags resource.Tags, to Placement) (*resource.Stream, *resource.Work, error) {
	return o.changeStream(ctx, ref, ifMatch, resource.Update, func(tx *repository.Store, st *resource.Stream) error {
		if st.Update(tags); to.Pool == 0 && (to.Compartment == "" || to.Compartment == st.Compartment) {
			to.Pool = st.Pool
		}
		return putInPool(ctx, tx, st, to)
	})
}

// DeleteStreamResource ends a stream, with its messages and groups.
func (o *OCI) DeleteStreamResource(ctx context.Context, ref Ref, ifMatch string) (*resource.Work, error) {
	st, work, err := o.changeStream(ctx, ref, ifMatch, resource.Delete, func(tx *repository.Store, st *resource.Stream) error {
		err := tx.DeleteStream(ctx, st.ID)
		if errors.Is(err, repository.ErrStale) {
			return ErrNoStream
		}
		return err
	})
	if err == nil {
		o.announceDeleted(st)
	}
	return work, err
}

func (o *OCI) announceDeleted(st *resource.Stream) {
	if f := o.feeds.get(Ref{Name: st.Name, ID: st.ID}); f != nil {
		o.feeds.forget(f)
	}
	o.hub.announce(topic{stream: st.ID, group: everyone}, nil)
}

func (o *OCI) changeStream(ctx context.Context, ref Ref, ifMatch string, action resource.Action,
	change func(*repository.Store, *resource.Stream) error,
) (st *resource.Stream, work *resource.Work, err error) {
	work, err = o.store.ChangeOCI(ctx, "", func(tx *repository.Store) (*resource.Work, error) {
		if st, err = streamResource(ctx, tx, ref); err != nil {
			return nil, err
		} else if st.Deleted {
			return nil, ErrNoStream
		}
		if err := resource.CheckEtag(st, ifMatch); err != nil {
			return nil, err
		}
		err := change(tx, st)
		return streamWork(action, st), err
	})
	return st, work, err
}

// putInPool stores a stream's tags, and puts it in a pool.
func putInPool(ctx context.Context, tx *repository.Store, st *resource.Stream, at Placement) error {
	q := resource.Query{ID: at.Pool}
	if at.Pool == 0 {
		q.Name, q.Compartment = resource.DefaultPool, at.Compartment
	}
	pool, err := livePool(ctx, tx, q)
	switch {
	case err != nil:
		return err
	case pool == nil && at.Pool != 0:
		return stream.Errorf(resource.RelatedNotFound, "there is no stream pool with that streamPoolId; ListStreamPools gives those of a compartment")
	case pool == nil:
		pool = &resource.Pool{Header: resource.Header{ID: stream.NewID(), Name: resource.DefaultPool, Compartment: at.Compartment}}
		if err := tx.PutOCIPool(ctx, pool); err != nil {
			return err
		}
	}
	st.Pool, st.Compartment = pool.ID, pool.Compartment
	return tx.PutOCIStream(ctx, st)
}

func streamWork(action resource.Action, st *resource.Stream) *resource.Work {
	return &resource.Work{Action: action, Resource: st.ID, Stream: st.Name, Compartment: st.Compartment}
}
