package server

import (
	"context"
	"math/bits"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// quietAllocation is less than a server allocates between two looks if it is at work.
	quietAllocation = 4 << 20
	// worthReleasing is how large the heap must be for its release to be worth a collection.
	worthReleasing = 128 << 20
)

// ReleaseMemory gives back to the system what a large request took, once the server is quiet again,
// until the context ends. Left to itself, Go takes many minutes over that.
func ReleaseMemory(ctx context.Context, every time.Duration) {
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	allocated, _ := heapSizes()
	for quiet := uint(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		before := allocated
		var held uint64
		if allocated, held = heapSizes(); allocated-before >= quietAllocation {
			quiet = 0
			continue
		}
		// A request that waits for the database is quiet too, so it tries again after 2, 4, 8... looks.
		if quiet++; bits.OnesCount(quiet) == 1 && held > worthReleasing {
			runtime.GC() // pooled buffers outlive one collection
			debug.FreeOSMemory()
		}
	}
}

// heapSizes are the bytes ever allocated, and those that the heap holds of the system's memory.
func heapSizes() (allocated, held uint64) {
	samples := []metrics.Sample{
		{Name: "/gc/heap/allocs:bytes"}, {Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/unused:bytes"}, {Name: "/memory/classes/heap/free:bytes"},
	}
	metrics.Read(samples)
	for _, sample := range samples[1:] {
		held += sample.Value.Uint64()
	}
	return samples[0].Value.Uint64(), held
}
