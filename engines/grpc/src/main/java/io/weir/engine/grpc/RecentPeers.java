package io.weir.engine.grpc;

import io.grpc.Attributes;
import io.grpc.Grpc;
import io.weir.core.Peer;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * Shares a peer's handle among a connection's calls for up to a second, so that few of them look it
 * up. To hold it as long as the connection lives would let idle ones keep their places among the
 * peers. Callers use a handle at once, and do not close it.
 */
final class RecentPeers {
  private record Connection(@Nullable Attributes transport, Peer peer) {}

  private final Map<Object, Peer> byAddress = new ConcurrentHashMap<>();
  private final BiFunction<String, String, Peer> lookUp;

  // The connection of the latest look-up is known by its identity. Finding and hashing an address
  // takes several dependent loads, all cold in a thread that has just been woken.
  private volatile @Nullable Connection latest;

  /** The look-up takes a backend and an address. */
  RecentPeers(BiFunction<String, String, Peer> lookUp) {
    this.lookUp = lookUp;
  }

  /** Goes by the far end's IP address: the servers behind one DNS name are different peers. */
  @SuppressWarnings("ReferenceEquality") // A connection keeps one instance, and equals is slow.
  Peer of(Attributes transport) {
    Connection known = latest;
    return known != null && known.transport == transport
        ? known.peer
        : find(transport.get(Grpc.TRANSPORT_ATTR_REMOTE_ADDR), transport);
  }

  Peer named(@Nullable String name) {
    return find(name, null);
  }

  private Peer find(@Nullable Object address, @Nullable Attributes transport) {
    Object key = address == null ? "" : address;
    Peer known = byAddress.get(key);
    if (known != null) {
      return known;
    }
    Peer peer = lookUp.apply("grpc", textOf(key));
    byAddress.put(key, peer);
    latest = new Connection(transport, peer);
    SharedTimer.withinASecond(
        () -> {
          byAddress.remove(key, peer);
          latest = null;
          peer.close();
        });
    return peer;
  }

  private static String textOf(Object address) {
    if (address instanceof InetSocketAddress inet && inet.getAddress() != null) {
      String ip = inet.getAddress().getHostAddress();
      return (ip.contains(":") ? "[" + ip + "]" : ip) + ":" + inet.getPort();
    }
    return address.toString();
  }
}
