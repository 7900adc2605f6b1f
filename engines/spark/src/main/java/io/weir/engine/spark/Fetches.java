package io.weir.engine.spark;

import io.netty.buffer.ByteBuf;
import io.weir.core.Peer;
import io.weir.core.Telemetry;
import io.weir.core.Transfer;
import io.weir.spi.Direction;
import io.weir.spi.ErrorStatus;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.SocketAddress;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.spark.network.protocol.ChunkFetchFailure;
import org.apache.spark.network.protocol.ChunkFetchSuccess;
import org.apache.spark.network.protocol.Message;
import org.apache.spark.network.protocol.RpcFailure;
import org.apache.spark.network.protocol.RpcRequest;
import org.apache.spark.network.protocol.RpcResponse;
import org.apache.spark.network.protocol.StreamChunkId;
import org.apache.spark.network.protocol.StreamFailure;
import org.apache.spark.network.protocol.StreamResponse;
import org.apache.spark.network.shuffle.protocol.BlockTransferMessage;
import org.apache.spark.network.shuffle.protocol.StreamHandle;
import org.jspecify.annotations.Nullable;

/**
 * The shuffle blocks that one connection is fetching. Only its event loop calls this.
 *
 * <pre>
 * RpcRequest(blocks)  ->  RpcResponse(stream)            and then, for each block,
 * ChunkFetchRequest   ->  ChunkFetchSuccess(bytes)       to memory, or
 * StreamRequest       ->  StreamResponse(size), bytes    to disk
 * </pre>
 *
 * <p>A block begins with the first request, since that is the one a frozen server leaves
 * unanswered. Only the oldest waits, and any byte that arrives is its progress, so a long queue
 * behind a busy server is not stuck.
 */
final class Fetches {
  private static final String BACKEND = "shuffle";

  private final Telemetry telemetry;
  private final SocketAddress server;
  private final Map<@Nullable String, Peer> peers = new HashMap<>();
  private final Set<Transfer> open = new LinkedHashSet<>();
  private final Map<Long, List<Transfer>> byCall = new HashMap<>();
  private final Map<StreamChunkId, Transfer> byChunk = new HashMap<>();

  // A block for disk follows its message with no frame, and no message marks its end. So it is
  // found by counting: these bytes have arrived, and belong to no message or block so far.
  private long unclaimed;
  private long streamRemaining;
  private @Nullable Transfer streaming;

  Fetches(Telemetry telemetry, SocketAddress server) {
    this.telemetry = telemetry;
    this.server = server;
  }

  void sent(Object message) {
    if (!(message instanceof RpcRequest call)) {
      return;
    }
    BlockRequest request = BlockRequest.in(body(call));
    if (request == null) {
      return;
    }
    Peer peer = peers.computeIfAbsent(request.executorId(), this::peer);
    List<Transfer> transfers = new ArrayList<>(request.blocks().size());
    for (String block : request.blocks()) {
      Transfer transfer = telemetry.begin(peer, Direction.RX).id(block);
      if (!open.isEmpty()) {
        transfer.idle();
      }
      open.add(transfer);
      transfers.add(transfer);
    }
    byCall.put(call.requestId, transfers);
  }

  private Peer peer(@Nullable String executorId) {
    return executorId == null
        ? telemetry.peer(BACKEND, server)
        : telemetry.namedPeer(BACKEND, ExecutorAgent.name(executorId));
  }

  void arrived(Object buffer) {
    unclaimed += ((ByteBuf) buffer).readableBytes();
    feedStream();
    restartWait();
  }

  void received(Object decoded) {
    var message = (Message) decoded;
    long bodySize = message.isBodyInFrame() ? message.body().size() : 0;
    unclaimed -= Long.BYTES + message.type().encodedLength() + message.encodedLength() + bodySize;
    if (message instanceof ChunkFetchSuccess chunk) {
      Transfer transfer = byChunk.remove(chunk.streamChunkId);
      if (transfer != null) {
        transfer.moved(bodySize);
        end(transfer, Transfer::done);
      }
    } else if (message instanceof StreamResponse stream) {
      streaming = byChunk.remove(chunkOf(stream.streamId));
      streamRemaining = stream.byteCount;
      feedStream();
    } else if (message instanceof RpcResponse answer) {
      number(byCall.remove(answer.requestId), answer);
    } else if (message instanceof ChunkFetchFailure failure) {
      refused(byChunk.remove(failure.streamChunkId));
    } else if (message instanceof StreamFailure failure) {
      refused(byChunk.remove(chunkOf(failure.streamId)));
    } else if (message instanceof RpcFailure failure) {
      List<Transfer> transfers = byCall.remove(failure.requestId);
      if (transfers != null) {
        transfers.forEach(this::refused);
      }
    }
  }

  /** Ends all that is open, and lets the peers go. It touches none of Spark's classes. */
  void endAll(Consumer<Transfer> ending) {
    open.forEach(ending);
    open.clear();
    byCall.clear();
    byChunk.clear();
    peers.values().forEach(Peer::close);
    peers.clear();
  }

  private void number(@Nullable List<Transfer> transfers, RpcResponse answer) {
    if (transfers != null) {
      var stream = (StreamHandle) BlockTransferMessage.Decoder.fromByteBuffer(body(answer));
      for (int i = 0; i < transfers.size(); i++) {
        byChunk.put(new StreamChunkId(stream.streamId, i), transfers.get(i));
      }
    }
  }

  private void feedStream() {
    long bytes = Math.min(unclaimed, streamRemaining);
    unclaimed -= bytes;
    streamRemaining -= bytes;
    if (streaming != null) {
      streaming.moved(bytes);
      if (streamRemaining == 0) {
        end(streaming, Transfer::done);
        streaming = null;
      }
    }
  }

  private void refused(@Nullable Transfer transfer) {
    if (transfer != null) {
      end(transfer, it -> it.fail(ErrorStatus.BACKEND));
    }
  }

  private void end(Transfer transfer, Consumer<Transfer> ending) {
    ending.accept(transfer);
    open.remove(transfer);
    restartWait();
  }

  private void restartWait() {
    if (!open.isEmpty()) {
      open.iterator().next().moved(0);
    }
  }

  /** A block's stream is named {@code STREAM_INDEX}. */
  private static StreamChunkId chunkOf(String stream) {
    int split = stream.indexOf('_');
    return new StreamChunkId(
        Long.parseLong(stream.substring(0, split)), Integer.parseInt(stream.substring(split + 1)));
  }

  /** Returns a view whose position is its own. */
  private static ByteBuffer body(Message message) {
    try {
      return message.body().nioByteBuffer().duplicate();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
