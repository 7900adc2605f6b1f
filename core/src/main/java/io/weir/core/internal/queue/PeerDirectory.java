package io.weir.core.internal.queue;

import io.weir.core.internal.aggregate.PeerTotals;
import java.util.Arrays;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * Numbers peers, so that a record can name one without a reference. Storing a reference in an old
 * array costs the producer a fence under G1, which is more than all the rest of its call.
 *
 * <p>The low bits of a number are its place here. The rest count the uses of that place, so a
 * record that was on its way while its peer retired finds nobody, and not the successor. The
 * drain's lock guards all of it.
 */
final class PeerDirectory {
  static final int NONE = 0;
  static final int NUMBER_BITS = 23;
  static final int NUMBERS = (1 << NUMBER_BITS) - 1;

  // More than peer.limit allows.
  private static final int PLACES = 1 << 17;

  private final BitSet taken = new BitSet();
  private @Nullable PeerTotals[] peers = new PeerTotals[16];
  private byte[] uses = new byte[peers.length];

  void add(PeerTotals peer) {
    int place = taken.nextClearBit(NONE + 1);
    if (place == peers.length) {
      uses = Arrays.copyOf(uses, 2 * place);
      peers = Arrays.copyOf(peers, 2 * place);
    }
    taken.set(place);
    peers[place] = peer;
    peer.number((++uses[place] * PLACES + place) & NUMBERS);
  }

  void remove(PeerTotals peer) {
    int place = peer.number() & (PLACES - 1);
    taken.clear(place);
    peers[place] = null;
    peer.number(NONE);
  }

  @Nullable PeerTotals find(int number) {
    if (number == NONE) {
      return null;
    }
    int place = number & (PLACES - 1);
    PeerTotals peer = place < peers.length ? peers[place] : null;
    return peer != null && peer.number() == number ? peer : null;
  }
}
