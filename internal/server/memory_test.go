package server

import (
	"bytes"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAQuietServerReleasesWhatALargeRequestTook(t *testing.T) {
	const size = 2 * worthReleasing
	go ReleaseMemory(t.Context(), 10*time.Millisecond)
	require.Eventually(t, func() bool {
		large := bytes.Repeat([]byte{1}, size)
		_, busy := heapSizes()
		runtime.KeepAlive(large)
		time.Sleep(300 * time.Millisecond)
		_, quiet := heapSizes()
		return quiet+size/2 < busy
	}, time.Minute, time.Millisecond)
}
