package io.weir.engine.grpc;

import io.grpc.Metadata;
import io.weir.core.CurrentSpan;
import io.weir.core.Peer;
import io.weir.core.Telemetry;
import io.weir.core.Transfer;
import io.weir.spi.Cause;
import io.weir.spi.Direction;
import io.weir.spi.Fault;
import io.weir.spi.ListedTransfer;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One stream as a transfer. It waits while the peer owes it something, is busy while its own
 * handler does, and is otherwise idle.
 *
 * <p>The transport's thread and the application's both change that, and a transfer that moves must
 * be made idle again in the same step, so a monitor guards the state. Nothing calls into gRPC while
 * holding it, since gRPC calls here with its own locks held.
 */
final class Exchange {
  /** The peer owes an answer, or has to take what was sent. */
  static final int OWED = 1;

  /** Part of a message has arrived, so the peer owes the rest. */
  static final int IN_MESSAGE = 2;

  /** The call waits for a thread, or for its handler to start or to take a part of an upload. */
  static final int HANDLING = 4;

  /** The handler has the whole request, and must answer. */
  static final int ANSWERING = 8;

  static final int ON_PEER = OWED | IN_MESSAGE;

  private static final Metadata.Key<String> TRACEPARENT =
      Metadata.Key.of("traceparent", Metadata.ASCII_STRING_MARSHALLER);

  private final Telemetry telemetry;
  private final String method;

  private @Nullable Transfer transfer;
  private CurrentSpan span = CurrentSpan.NONE;
  private boolean ended;
  private boolean willAskAgain;
  private int waits;

  Exchange(Telemetry telemetry, String method) {
    this.telemetry = telemetry;
    // The end of a name says the most.
    this.method = method.substring(Math.max(0, method.length() - ListedTransfer.MAX_ID_LENGTH));
  }

  /** Takes the trace for a later beginning, since gRPC may change the headers before then. */
  void readTrace(Metadata headers) {
    String header = headers.get(TRACEPARENT);
    // The header is version-trace-span-flags, and the transfer checks the digits.
    if (header != null && header.length() >= 55 && header.charAt(35) == '-') {
      trace(new CurrentSpan(header.substring(3, 35), header.substring(36, 52)));
    }
  }

  /** Links it to this span, if that is one, in place of any earlier. */
  void trace(CurrentSpan later) {
    if (later.traceId() != null) {
      synchronized (this) {
        span = later;
        if (transfer != null) {
          transfer.trace(later.traceId(), later.spanId());
        }
      }
    }
  }

  /**
   * Begins it with these waits, in place of any earlier beginning if it now has a peer. Only a
   * server's begins with {@link #HANDLING}. Until that knows its client, its method may be a name
   * that the client made up, which must not become an operation.
   */
  synchronized void begin(@Nullable Peer peer, Direction direction, int first) {
    if (ended || (peer == null && transfer != null)) {
      return;
    }
    if (transfer != null) {
      transfer.discard();
    }
    transfer = telemetry.begin(peer, direction).id(method).operation(peer == null ? null : method);
    if (first == HANDLING) {
      transfer.serving();
    }
    transfer.trace(span.traceId(), span.spanId());
    waits = first;
    settle(transfer);
  }

  synchronized boolean hasBegun() {
    return transfer != null;
  }

  synchronized void moved(Direction direction, long bytes) {
    if (transfer != null) {
      transfer.moved(direction, bytes);
      settle(transfer);
    }
  }

  /** Asks again after each change, so that of two threads that race the later answer stands. */
  void follow(BooleanSupplier isOwed) {
    boolean answer;
    do {
      answer = isOwed.getAsBoolean();
      change(answer ? OWED : 0, OWED);
    } while (answer != isOwed.getAsBoolean());
    if (answer) {
      askAgainSoon(isOwed);
    }
  }

  /** gRPC says that the peer is ready only once the application's own callback has returned. */
  private synchronized void askAgainSoon(BooleanSupplier isOwed) {
    if (!willAskAgain) {
      willAskAgain = true;
      SharedTimer.withinASecond(
          () -> {
            if (isStillOwed()) {
              follow(isOwed);
            }
          });
    }
  }

  private synchronized boolean isStillOwed() {
    willAskAgain = false;
    return !ended && waits(OWED);
  }

  /** Begins some waits, and ends those of the others that it has. */
  synchronized void change(int begun, int over) {
    boolean waitedForPeer = (waits & ON_PEER) != 0;
    waits = (waits & ~over) | begun;
    if (transfer != null) {
      if (!waitedForPeer && (waits & ON_PEER) != 0) {
        transfer.moved(0);
      }
      settle(transfer);
    }
  }

  private void settle(Transfer open) {
    if (waits == 0) {
      open.idle();
    } else if ((waits & ON_PEER) == 0) {
      open.busy();
    }
  }

  synchronized boolean waits(int anyOf) {
    return (waits & anyOf) != 0;
  }

  synchronized void done() {
    ended = true;
    if (transfer != null) {
      transfer.done();
    }
  }

  synchronized void end(Cause cause, Fault fault) {
    ended = true;
    if (transfer != null) {
      transfer.end(cause, fault);
    }
  }
}
