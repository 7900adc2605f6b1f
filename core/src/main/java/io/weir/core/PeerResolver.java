package io.weir.core;

/**
 * Turns an address into a peer's name, for example by reverse DNS or a pod look-up. It may be slow:
 * it runs on the thread that called {@link Telemetry#peer}, under no lock, and its answer is cached
 * for {@code peer.ttl}.
 */
@FunctionalInterface
public interface PeerResolver {
  /**
   * Returns the peer's name, as {@link Telemetry#namedPeer} takes it. If this throws or returns a
   * blank, the peer is named by its address without the port, and the next look-up tries again.
   */
  String resolve(String backend, String address) throws Exception;
}
