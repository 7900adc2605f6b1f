package io.weir.core;

import io.weir.core.internal.queue.Lane;
import io.weir.core.internal.totals.PeerTotals;
import io.weir.core.internal.totals.Records;
import io.weir.spi.Cause;
import io.weir.spi.Direction;
import io.weir.spi.ErrorStatus;
import io.weir.spi.EventType;
import org.jspecify.annotations.Nullable;

/**
 * The fastest way to record: a lane of its own, written with plain stores. Keep one for each
 * long-lived thread or event loop, and close it once its calls have returned.
 *
 * <p>The lane belongs to the first thread that records, until that ends. Any other thread still
 * records exactly, through the lanes that {@link Telemetry}'s own methods use, and so does a
 * recorder that is closed or was made past {@code recorder.limit}.
 */
public final class Recorder implements EventSink, AutoCloseable {
  private final Pipeline pipeline;
  private @Nullable Lane lane;

  Recorder(Pipeline pipeline, @Nullable Lane lane) {
    this.pipeline = pipeline;
    this.lane = lane;
  }

  /** A transfer may end on any thread, so it never uses this recorder's lane. */
  @Override
  public Transfer begin(@Nullable Peer peer, Direction direction) {
    return pipeline.begin(peer, direction);
  }

  @Override
  public void transfer(Direction direction, long bytes, long postNanos, long totalNanos) {
    transfer(null, direction, bytes, postNanos, totalNanos);
  }

  @Override
  public void transfer(
      @Nullable Peer peer, Direction direction, long bytes, long postNanos, long totalNanos) {
    if (direction == null || (bytes | postNanos | totalNanos) < 0) {
      pipeline.reject();
    } else {
      put(Records.transfer(direction), bytes, postNanos, totalNanos, peer);
    }
  }

  @Override
  public void memoryRegistered(long bytes) {
    event(EventType.MEMORY_REGISTERED, bytes);
  }

  @Override
  public void memoryDeregistered(long bytes) {
    event(EventType.MEMORY_DEREGISTERED, bytes);
  }

  @Override
  public void error(ErrorStatus status) {
    error(null, status);
  }

  @Override
  public void error(@Nullable Peer peer, ErrorStatus status) {
    if (status == null) {
      pipeline.reject();
    } else {
      put(Records.failure(Cause.of(status)), 0, 0, 0, peer);
    }
  }

  private void event(EventType event, long value) {
    if (value < 0) {
      pipeline.reject();
    } else {
      put(Records.event(event), value, 0, 0, null);
    }
  }

  private void put(int kind, long value, long postNanos, long nanos, @Nullable Peer peer) {
    PeerTotals totals = peer != null && peer.belongsTo(pipeline) ? peer.totals() : null;
    pipeline.put(lane, kind, value, postNanos, nanos, totals, null);
  }

  /** Gives the lane back for the next recorder. Nothing recorded is lost. */
  @Override
  public synchronized void close() {
    if (lane != null) {
      pipeline.lanes().giveBack(lane);
      lane = null;
    }
  }
}
