package io.weir.core;

import io.weir.core.internal.aggregate.PeerTotals;
import io.weir.core.internal.queue.Lane;
import io.weir.core.internal.queue.Records;
import io.weir.core.internal.queue.SharedLanes;
import io.weir.spi.Cause;
import io.weir.spi.Direction;
import io.weir.spi.ErrorStatus;
import io.weir.spi.EventType;
import org.jspecify.annotations.Nullable;

/**
 * The fastest way to record: a lane of its own, written with plain stores. One thread at a time may
 * use or close it, as with an {@code ArrayList}. Keep one for each long-lived thread or event loop.
 *
 * <p>A recorder that is closed, or that was made past {@code recorder.limit}, still records
 * exactly, through the lanes that {@link Telemetry}'s own methods use.
 */
public final class Recorder implements EventSink, AutoCloseable {
  private final Pipeline pipeline;
  private final SharedLanes shared;
  private @Nullable Lane lane;

  Recorder(Pipeline pipeline, SharedLanes shared, @Nullable Lane lane) {
    this.pipeline = pipeline;
    this.shared = shared;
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
    } else if (pipeline.takes(direction)) {
      put(Records.firstOf(direction, bytes), totalNanos, postNanos, peer);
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
    } else if (pipeline.takes(status.event())) {
      put(1, Records.secondOf(Cause.of(status)), 0, peer);
    }
  }

  private void event(EventType event, long value) {
    if (value < 0) {
      pipeline.reject();
    } else if (pipeline.takes(event)) {
      put(value, Records.secondOf(event), 0, null);
    }
  }

  private void put(long first, long second, long third, @Nullable Peer peer) {
    PeerTotals totals = peer != null && peer.belongsTo(pipeline) ? peer.totals() : null;
    Lane own = lane;
    if (own != null) {
      own.put(first, second, third, totals);
    } else {
      shared.put(first, second, third, totals);
    }
  }

  /** Gives the lane back for the next recorder. Nothing recorded is lost. */
  @Override
  public synchronized void close() {
    if (lane != null) {
      pipeline.giveBack(lane);
      lane = null;
    }
  }
}
