package io.weir.engine.aws;

import io.weir.core.Transfer;
import io.weir.spi.Cause;
import io.weir.spi.Fault;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * The body of a response. It waits only while the application wants bytes that have not come. It
 * ends once its reader has finished and its call has returned, since only the call can say why a
 * reader stopped.
 */
final class Download implements Flow {
  // A body may outlive its call, and must also keep the execution's cleaner from canceling it.
  private final Execution execution;

  private final Transfer transfer;
  private final long length; // Negative if it is unknown.
  private final boolean hasChecksum;

  private final AtomicBoolean holdsConnection = new AtomicBoolean();

  // Only the reader uses it.
  private long counted;

  // The reader and the call each write one and then read the other, so one of them sees both.
  private volatile boolean finished;
  private volatile boolean returned;

  // The reader writes these, and the call reads them when it ends or retries.
  private volatile boolean whole;
  private volatile boolean wasWanted;
  private volatile boolean isWanted;
  private volatile @Nullable Long droppedNanos;

  Download(Execution execution, Transfer transfer, AnswerHeaders headers) {
    this.execution = execution;
    this.transfer = transfer;
    length = headers.objectLength();
    hasChecksum = headers.hasChecksum;
    whole = length == 0;
    finished = whole;
    if (!whole) {
      holdsConnection.set(true);
      execution.owner.activity.bodyOpened();
    }
  }

  void releaseConnection() {
    if (holdsConnection.getAndSet(false)) {
      execution.owner.activity.bodyEnded();
    }
  }

  /** Returns whether the application stopped reading, or never began, and so wants no more. */
  boolean isUnwanted() {
    return finished || !wasWanted;
  }

  /** Returns whether the SDK itself ended the attempt before this time. */
  boolean wasDroppedBefore(long nanoTime) {
    Long dropped = droppedNanos;
    return dropped != null && dropped - nanoTime < 0;
  }

  void callFailed(Throwable cause) {
    if (finished && !S3Failures.concernsBody(cause)) {
      callReturned(); // What failed is the application's use of the bytes.
    } else {
      failed(cause);
    }
  }

  void callReturned() {
    returned = true;
    endIfDue();
  }

  private void endIfDue() {
    if (finished && returned && whole) {
      transfer.done();
    } else if (finished && returned) {
      transfer.end(Cause.CANCELED, Fault.NONE);
    }
  }

  @Override
  public void wanted() {
    wasWanted = true;
    isWanted = true;
    if (!whole) {
      transfer.moved(0);
    }
  }

  @Override
  public void reached(long position, boolean wantsMore) {
    long gained = Math.max(0, (length < 0 ? position : Math.min(position, length)) - counted);
    transfer.moved(gained);
    counted += gained;
    whole = counted == length;
    isWanted = wantsMore;
    if (whole) {
      releaseConnection();
    }
    // A reader that knows the length never asks for the end, but only there does a checksum fail.
    if (whole && !(hasChecksum && execution.owner.hearsChecksums)) {
      closed();
    } else if (whole || !wantsMore) {
      transfer.idle();
    }
  }

  @Override
  public void ended() {
    releaseConnection();
    if (counted < length) {
      transfer.end(Cause.REMOTE_DISCONNECT, Fault.PEER);
    } else {
      whole = true;
      closed();
    }
  }

  @Override
  public void failed(Throwable cause) {
    releaseConnection();
    if (S3Failures.isDropped(cause)) {
      droppedNanos = System.nanoTime();
      transfer.idle(); // The call says next whether it timed out, and says nothing of a cancel.
    } else if (!isWanted && S3Failures.isTimeout(cause)) {
      transfer.end(Cause.TIMEOUT, Fault.SELF); // The time ran out while it waited for its reader.
    } else {
      execution.owner.failures.record(transfer, cause);
    }
  }

  @Override
  public void closed() {
    releaseConnection();
    transfer.idle();
    finished = true;
    endIfDue();
  }
}
