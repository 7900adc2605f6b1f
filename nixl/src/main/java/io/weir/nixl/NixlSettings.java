package io.weir.nixl;

import static java.time.temporal.ChronoUnit.SECONDS;

import io.weir.spi.Setting;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** The settings of those who read NIXL's files. */
public final class NixlSettings {
  public static final Setting<Optional<Path>> TAP_DIR =
      Setting.path("tap.dir", "The folder of the tap's files.");

  public static final Setting<Optional<Path>> MULTIPROC_DIR =
      Setting.path("multiproc.dir", "The folder of the prometheus_mp stores.");

  public static final Setting<Duration> STALE_TTL =
      Setting.duration(
          "mp.stale.ttl",
          "30",
          SECONDS,
          Duration.ZERO,
          "How long after its last heartbeat the store of an ended process is still served.");

  static final Setting<Duration> IDLE_TTL =
      Setting.duration(
          "collect.idle.ttl",
          "15m",
          SECONDS,
          Duration.ZERO,
          "How long a ring keeps its series after its last event, unless its agent is"
              + " known to live.");

  static final Setting<Duration> GRACE =
      Setting.duration(
          "collect.grace",
          "2m",
          SECONDS,
          Duration.ZERO,
          "How long final values stay: those of an ended agent, of a deleted ring, and of a ring or"
              + " peer whose place is needed. Keep it above the scrape or export interval.");

  static final Setting<Integer> AGENT_LIMIT =
      Setting.integer(
          "collect.agent.limit",
          StoreFolder.LIMIT,
          1,
          NixlFiles.LIMIT,
          "The most rings that are open and exported at once, and the most stores of one folder."
              + " An eighth as many tap files are exported.");

  static final Setting<Integer> PEER_LIMIT =
      Setting.integer(
          "collect.peer.limit",
          2048,
          0,
          1 << 20,
          "The peers of all tapped agents that get series of their own; further ones count under"
              + " the peer named other.");

  private NixlSettings() {}

  /** Returns every setting that a {@link Collector} reads besides those of the core. */
  public static List<Setting<?>> all() {
    return List.of(TAP_DIR, MULTIPROC_DIR, STALE_TTL, IDLE_TTL, GRACE, AGENT_LIMIT, PEER_LIMIT);
  }
}
