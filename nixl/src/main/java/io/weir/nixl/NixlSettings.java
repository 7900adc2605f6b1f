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
          "How long the store of an ended process is still served after its last write.");

  static final Setting<Duration> IDLE_TTL =
      Setting.duration(
          "collect.idle.ttl",
          "15m",
          SECONDS,
          Duration.ZERO,
          "How long an idle ring is still exported, when the collector cannot tell whether"
              + " its agent is alive.");

  static final Setting<Duration> GRACE =
      Setting.duration(
          "collect.grace",
          "2m",
          SECONDS,
          Duration.ZERO,
          "How long the last values of an agent or peer that has gone are still exported."
              + " Keep it above the scrape or export interval, or they may never be seen.");

  static final Setting<Integer> AGENT_LIMIT =
      Setting.integer(
          "collect.agent.limit",
          StoreFolder.LIMIT,
          1,
          NixlFiles.LIMIT,
          "The most rings that are exported at once, and the most stores of one folder. The"
              + " limit for tap files is an eighth of this.");

  static final Setting<Integer> PEER_LIMIT =
      Setting.integer(
          "collect.peer.limit",
          2048,
          0,
          1 << 20,
          "How many peers, over all tapped agents, get series of their own. The rest count"
              + " under the name other.");

  private NixlSettings() {}

  /** Returns every setting that a {@link Collector} reads besides those of the core. */
  public static List<Setting<?>> all() {
    return List.of(TAP_DIR, MULTIPROC_DIR, STALE_TTL, IDLE_TTL, GRACE, AGENT_LIMIT, PEER_LIMIT);
  }
}
