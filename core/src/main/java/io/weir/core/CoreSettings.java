package io.weir.core;

import static java.time.temporal.ChronoUnit.MILLIS;
import static java.time.temporal.ChronoUnit.SECONDS;

import io.weir.core.internal.config.AgentLabels;
import io.weir.core.internal.config.BucketBounds;
import io.weir.core.internal.config.CheckedSettings;
import io.weir.core.internal.config.EventFilter;
import io.weir.core.internal.config.GivenValue;
import io.weir.spi.EventType;
import io.weir.spi.Labels;
import io.weir.spi.Setting;
import io.weir.spi.Settings;
import io.weir.spi.Text;
import io.weir.spi.TransferIds;
import java.io.File;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** The settings that the core reads. Each exporter declares its own. */
public final class CoreSettings {
  // First, because each declaration below adds itself.
  private static final List<Setting<?>> ALL = new ArrayList<>();

  private static final Duration MILLISECOND = Duration.ofMillis(1);
  private static final int MAX_RECORDS = 1 << 22;

  public static final Setting<Boolean> ENABLE =
      declare(
          Setting.bool(
              GivenValue.ENABLE,
              true,
              "Whether the library records at all. An empty value means no."));
  public static final Setting<List<String>> EXPORTER =
      declare(
          Setting.list(
              "exporter",
              "",
              "The exporters to run, or nop for none. If unset, buffer runs when dir is set."));
  public static final Setting<Boolean> STRICT =
      declare(
          Setting.bool(
              "strict",
              false,
              "Whether a bad setting or an exporter that cannot start makes start() throw."));
  public static final Setting<Optional<Path>> DIR =
      declare(Setting.path("dir", "The folder of NIXL's ring files."));
  public static final Setting<Duration> RUN_INTERVAL =
      declare(
          Setting.duration(
              "run.interval",
              "100ms",
              MILLIS,
              MILLISECOND,
              "The pause between two exports, for exporters with no interval of their own."));
  public static final Setting<List<String>> ENABLED_METRICS =
      declare(
          Setting.list(
              "enabled.metrics",
              "",
              "The events to record, as globs such as agent_tx_*. The series of other events"
                  + " stay at zero. If unset, all are recorded."));
  public static final Setting<List<Double>> HISTOGRAM_BUCKETS_US =
      declare(
          Setting.of(
              "histogram.buckets.us",
              "a comma-separated list of 1 to " + BucketBounds.MAX + " rising, positive numbers",
              "10,25,50,100,250,500,1000,2500,5000,10000,25000,50000,100000,250000,500000,1000000,"
                  + "5000000,10000000",
              "The inclusive upper bounds of the time histograms, in microseconds.",
              BucketBounds::parse));
  public static final Setting<Labels> LABELS =
      declare(
          Setting.of(
              "labels",
              "a comma-separated list of name=value",
              "",
              "Constant labels for every series.",
              AgentLabels::parse));
  public static final Setting<String> HOSTNAME =
      declare(
          Setting.text("hostname", "", "The hostname label. If unset, it is this machine's name."));
  public static final Setting<List<Path>> PLUGIN_DIR =
      declare(
          Setting.of(
              "plugin.dir",
              "a comma-separated list of folders",
              "",
              "Folders of further plugins. A plugin is one jar, or a subfolder of jars.",
              CoreSettings::folders));
  public static final Setting<Boolean> PLUGIN_WATCH =
      declare(
          Setting.bool(
              "plugin.watch",
              false,
              "Whether exporters are started, replaced and stopped when their jars in"
                  + " plugin.dir, or in the command's plugins folder, change."));
  public static final Setting<Integer> LANE_CAPACITY =
      declare(
          Setting.integer(
              "lane.capacity",
              32,
              2,
              MAX_RECORDS,
              "How many records a lane holds before they are added up, rounded up to a power of two."
                  + " More than 1024 counts as 1024."));
  public static final Setting<Integer> MAILBOX_CAPACITY =
      declare(
          Setting.integer(
              "mailbox.capacity",
              131072,
              2,
              MAX_RECORDS,
              "How many recording calls may wait for exporters of transfers or raw events, rounded"
                  + " up to a power of two. An eighth as many followed or tapped transfers may"
                  + " wait, and as many again that failed or were stuck."));
  public static final Setting<Integer> RECORDER_LIMIT =
      declare(
          Setting.integer(
              "recorder.limit",
              32,
              0,
              4096,
              "How many open recorders get a lane of their own. The rest use the shared lanes."));
  public static final Setting<Duration> START_TIMEOUT =
      declare(
          Setting.duration(
              "start.timeout",
              "10s",
              SECONDS,
              MILLISECOND,
              "How long start() waits for a plugin to load, and for the exporters to start."));
  public static final Setting<Duration> CLOSE_TIMEOUT =
      declare(
          Setting.duration(
              "close.timeout",
              "5s",
              SECONDS,
              MILLISECOND,
              "How long flush() and close() wait for the exporters. One that spends longer in a"
                  + " call is shown as stuck."));
  public static final Setting<Boolean> CLOSE_AT_EXIT =
      declare(
          Setting.bool(
              "close.at.exit",
              true,
              "Whether the shutdown hook closes the agent. Say no if the host records during its"
                  + " own shutdown; the hook then only flushes."));
  public static final Setting<Integer> PEER_LIMIT =
      declare(
          Setting.integer(
              "peer.limit",
              128,
              0,
              65536,
              "How many peers get series of their own. The rest count under the name other."));
  public static final Setting<Duration> PEER_TTL =
      declare(
          Setting.duration(
              "peer.ttl",
              "1m",
              SECONDS,
              Duration.ZERO,
              "How long the name of an address is cached. With 0, it is resolved every time."));
  public static final Setting<Duration> PEER_GRACE =
      declare(
          Setting.duration(
              "peer.grace",
              "2m",
              SECONDS,
              Duration.ZERO,
              "How long a peer's series outlive its last handle. Keep it above the longest scrape"
                  + " or export interval."));
  public static final Setting<Integer> PEER_CACHE_SIZE =
      declare(
          Setting.integer(
              "peer.cache.size",
              4096,
              1,
              1 << 20,
              "How many addresses are cached. The oldest makes room for a new one."));
  public static final Setting<Integer> METRIC_LIMIT =
      declare(
          Setting.integer(
              "metric.limit",
              2000,
              1,
              1 << 20,
              "How many series each declared metric may have, and how many operations are timed."
                  + " The rest count under the label value other."));
  public static final Setting<Duration> TRANSFER_EXPIRY =
      declare(
          Setting.duration(
              "transfer.expiry",
              "1h",
              SECONDS,
              MILLISECOND,
              "How long an open transfer may go without progress before it counts as abandoned."));
  public static final Setting<TransferIds> TRANSFER_IDS = declare(TransferIds.SETTING);
  public static final Setting<Duration> FINDINGS_STUCK_AFTER =
      declare(
          Setting.duration(
              "findings.stuck.after",
              "10s",
              SECONDS,
              Duration.ofMillis(100),
              "How long a transfer may wait before it is stuck, unless its link usually takes long."
                  + " It is also named log.stuck.after."));
  public static final Setting<Duration> FINDINGS_LATE_AFTER =
      declare(
          Setting.duration(
              "findings.late.after",
              "500ms",
              SECONDS,
              MILLISECOND,
              "How long a tapped agent's mean poll gap may be before it polls late."));
  public static final Setting<Boolean> FINDINGS_LOG =
      declare(
          Setting.bool(
              "findings.log",
              false,
              "Whether each finding is logged as it begins and ends, even without the log exporter."
                  + " Under weir run the default is yes."));

  private CoreSettings() {}

  /** Returns every setting above. */
  public static List<Setting<?>> all() {
    return List.copyOf(ALL);
  }

  /** Returns the labels that the settings give every series: the hostname and constant labels. */
  public static Labels labels(Settings settings) {
    String hostname = settings.get(HOSTNAME);
    return settings
        .get(LABELS)
        .with(Labels.HOSTNAME, hostname.isEmpty() ? AgentLabels.hostname() : hostname);
  }

  /** Returns the events that {@code enabled.metrics} chooses. */
  public static Set<EventType> enabledEvents(Settings settings) {
    return EventFilter.events(settings.get(ENABLED_METRICS));
  }

  /** Warns of each glob of {@code enabled.metrics} that matches no event. */
  static void checkEnabledMetrics(CheckedSettings settings) {
    for (String glob : settings.get(ENABLED_METRICS)) {
      if (EventFilter.events(List.of(glob)).isEmpty()) {
        settings.warn(
            "%s in %s matches no event. Globs match these names, not those of series: %s.",
            Text.quote(Text.withoutCredentials(glob)),
            settings.origin(ENABLED_METRICS).orElse("the defaults"),
            Stream.of(EventType.values()).map(EventType::eventName).toList());
      }
    }
  }

  private static List<Path> folders(String text) {
    return Setting.split(text.replace(File.pathSeparatorChar, ',')).stream()
        .flatMap(folder -> DIR.parse(folder, "plugin.dir").stream())
        .toList();
  }

  private static <T> Setting<T> declare(Setting<T> setting) {
    ALL.add(setting);
    return setting;
  }
}
