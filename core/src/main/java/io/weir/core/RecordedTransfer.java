package io.weir.core;

import io.weir.core.internal.totals.PeerTotals;
import io.weir.core.internal.totals.Records;
import io.weir.core.internal.transfer.OpenTransfer;
import io.weir.core.internal.transfer.TransferSlots;
import io.weir.spi.Cause;
import io.weir.spi.Direction;
import io.weir.spi.ErrorStatus;
import io.weir.spi.Fault;
import org.jspecify.annotations.Nullable;

/** A transfer that reports its end to its agent's pipeline. */
final class RecordedTransfer extends OpenTransfer implements Transfer {
  private final Pipeline pipeline;

  // The thread that ends it learns of this as it learns of the transfer.
  private @Nullable String operation;

  /** Makes one that has not begun. */
  RecordedTransfer(Pipeline pipeline, TransferSlots home, Direction direction) {
    super(home, direction);
    this.pipeline = pipeline;
  }

  @Override
  public Transfer id(@Nullable String id) {
    name(id);
    return this;
  }

  @Override
  public Transfer trace(@Nullable String traceId, @Nullable String spanId) {
    traceWith(traceId, spanId);
    return this;
  }

  @Override
  public Transfer serving() {
    markServing();
    return this;
  }

  @Override
  public Transfer operation(@Nullable String name) {
    operation = name;
    return this;
  }

  @Override
  public void moved(long bytes) {
    moved(direction(), bytes);
  }

  @Override
  public void moved(Direction direction, long bytes) {
    if (direction == null || bytes < 0) {
      pipeline.reject();
    } else {
      progress(direction, bytes);
    }
  }

  @Override
  public void done() {
    finish(null, null);
  }

  @Override
  public void end(Cause cause, Fault fault) {
    finish(cause == null ? Cause.UNKNOWN : cause, fault);
  }

  @Override
  public void fail(ErrorStatus status) {
    finish(status == null ? Cause.UNKNOWN : Cause.of(status), null);
  }

  @Override
  public void timedOut() {
    finish(Cause.TIMEOUT, null);
  }

  @Override
  public void throttled() {
    finish(Cause.THROTTLED, null);
  }

  @Override
  public void restart() {
    if (hasEnded()) {
      reset();
      begin();
    }
  }

  void begin() {
    if (direction() == null) {
      pipeline.reject();
    } else if (pipeline.isOpen()) {
      open();
    }
  }

  @Override
  public void close() {
    finish(Cause.CANCELED, null);
  }

  @Override
  protected void recordDone(
      @Nullable PeerTotals peer, long bytes, long otherBytes, long postNanos, long nanos) {
    pipeline.put(null, Records.transfer(direction()), bytes, postNanos, nanos, peer, this);
    if (otherBytes > 0) {
      Direction other = direction() == Direction.TX ? Direction.RX : Direction.TX;
      pipeline.put(null, Records.exchange(other), otherBytes, 0, 0, peer, null);
    }
    if (operation != null) {
      pipeline.operations().of(backend(), operation, isServing()).done(nanos);
    }
  }

  @Override
  protected void recordIncomplete(
      @Nullable PeerTotals peer, Cause cause, @Nullable Fault fault, long bytes, long nanos) {
    pipeline.put(null, Records.failure(cause), bytes, Records.fault(fault), nanos, peer, this);
    if (operation != null) {
      pipeline
          .operations()
          .of(backend(), operation, isServing())
          .incomplete(cause, fault == Fault.NONE, nanos);
    }
  }
}
