package io.weir.engine.spark;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.network.shuffle.protocol.BlockTransferMessage;
import org.apache.spark.network.shuffle.protocol.FetchShuffleBlockChunks;
import org.apache.spark.network.shuffle.protocol.FetchShuffleBlocks;
import org.apache.spark.network.shuffle.protocol.OpenBlocks;
import org.jspecify.annotations.Nullable;

/**
 * A request for shuffle blocks.
 *
 * @param executorId whose output they are, or null for what a shuffle service has merged
 * @param blocks their names, as in Spark's logs, in the order in which the server numbers them
 */
record BlockRequest(@Nullable String executorId, List<String> blocks) {
  /** Returns null for a call that asks for anything else, such as a broadcast's blocks. */
  static @Nullable BlockRequest in(ByteBuffer call) {
    // An upload is a call too, and decoding it would copy it.
    byte type = call.get(call.position());
    if (type == BlockTransferMessage.Type.FETCH_SHUFFLE_BLOCKS.id()) {
      return of((FetchShuffleBlocks) BlockTransferMessage.Decoder.fromByteBuffer(call));
    }
    if (type == BlockTransferMessage.Type.FETCH_SHUFFLE_BLOCK_CHUNKS.id()) {
      return of((FetchShuffleBlockChunks) BlockTransferMessage.Decoder.fromByteBuffer(call));
    }
    if (type == BlockTransferMessage.Type.OPEN_BLOCKS.id()) {
      var open = (OpenBlocks) BlockTransferMessage.Decoder.fromByteBuffer(call);
      if (open.blockIds.length > 0 && open.blockIds[0].startsWith("shuffle_")) {
        return new BlockRequest(open.execId, List.of(open.blockIds));
      }
    }
    return null;
  }

  private static BlockRequest of(FetchShuffleBlocks fetch) {
    List<String> blocks = new ArrayList<>();
    for (int i = 0; i < fetch.mapIds.length; i++) {
      String map = "shuffle_" + fetch.shuffleId + "_" + fetch.mapIds[i] + "_";
      int[] reducers = fetch.reduceIds[i];
      if (fetch.batchFetchEnabled) {
        blocks.add(map + reducers[0] + "_" + reducers[1]);
      } else {
        for (int reducer : reducers) {
          blocks.add(map + reducer);
        }
      }
    }
    return new BlockRequest(fetch.execId, blocks);
  }

  private static BlockRequest of(FetchShuffleBlockChunks fetch) {
    List<String> blocks = new ArrayList<>();
    String merge = "shuffleChunk_" + fetch.shuffleId + "_" + fetch.shuffleMergeId + "_";
    for (int i = 0; i < fetch.reduceIds.length; i++) {
      for (int chunk : fetch.chunkIds[i]) {
        blocks.add(merge + fetch.reduceIds[i] + "_" + chunk);
      }
    }
    return new BlockRequest(null, blocks);
  }
}
