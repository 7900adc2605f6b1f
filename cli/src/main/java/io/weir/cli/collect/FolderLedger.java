package io.weir.cli.collect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.nio.file.attribute.PosixFilePermission.OWNER_READ;
import static java.nio.file.attribute.PosixFilePermission.OWNER_WRITE;
import static java.nio.file.attribute.PosixFilePermissions.asFileAttribute;
import static java.util.Comparator.comparingLong;

import io.weir.collector.Collector;
import io.weir.nixl.NixlFiles;
import io.weir.spi.Agent;
import io.weir.spi.ExportLedger;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Problems;
import io.weir.spi.Snapshot;
import io.weir.wire.SnapshotJson;
import java.io.IOException;
import java.io.Reader;
import java.io.StringWriter;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Keeps the totals that an exporter of increases was last given in the folders that they came from,
 * so that the next collector does not send them again. Only an exporter that asks for them has a
 * file, which holds a {@link SnapshotJson}.
 *
 * <p>The file is written before each export, so a kill can lose that export but never repeat it. It
 * is overwritten in place, and not replaced by a rename: a write that fails must leave a damaged
 * file, and not an intact one that is out of date. A damaged file, like one that cannot be written,
 * means that anything may have been sent.
 */
final class FolderLedger implements ExportLedger {
  // The collector has locked its folders, so every earlier export came before this.
  private final long startEpochNanos = Snapshot.now();
  private final Set<String> asked = ConcurrentHashMap.newKeySet();
  private final Collector collector;

  FolderLedger(Collector collector) {
    this.collector = collector;
  }

  @Override
  public Optional<Snapshot> recall(String exporter) {
    asked.add(exporter);
    Map<Labels, Snapshot> given = new HashMap<>();
    collector
        .folders()
        .forEach(
            (folder, labels) -> read(folder, exporter).ifPresent(last -> given.put(labels, last)));
    if (given.isEmpty()) {
      return Optional.empty();
    }
    List<Agent> present = collector.earlySnapshot().agents();
    var baseline = new Baseline();
    // The latest goes last, because it decides for the remainder.
    given.entrySet().stream()
        .sorted(comparingLong(it -> it.getValue().epochNanos()))
        .forEachOrdered(it -> baseline.add(agentsOf(it.getKey(), present), it.getValue()));
    return Optional.of(baseline.snapshot());
  }

  /** Returns nothing if this exporter has certainly been given no agent of the folder. */
  private Optional<Snapshot> read(Path folder, String exporter) {
    Path file = file(folder, exporter);
    Optional<Snapshot> unknown = Optional.of(Snapshot.builder().build(startEpochNanos));
    if (Files.notExists(file, NOFOLLOW_LINKS)) {
      return Files.isWritable(folder) || Files.notExists(folder) ? Optional.empty() : unknown;
    }
    try {
      NixlFiles.requireRegular(file);
      try (Reader in = Files.newBufferedReader(file)) {
        return Files.isWritable(file) ? Optional.of(SnapshotJson.read(in)) : unknown;
      }
    } catch (IOException e) {
      String message =
          "Cannot read %s, so exporter %s leaves out what the agents there have counted so far: %s"
              .formatted(NixlFiles.show(file), exporter, Problems.reason(e));
      collector.problems().warn(message);
      return unknown;
    }
  }

  @Override
  public void enter(String exporter, Snapshot snapshot) {
    if (asked.contains(exporter)) {
      collector.folders().forEach((folder, labels) -> enter(exporter, snapshot, folder, labels));
    }
  }

  private void enter(String exporter, Snapshot snapshot, Path folder, Labels labels) {
    List<Agent> agents = agentsOf(labels, snapshot.agents());
    // A collector that never came to read the folder must not seem to have met its agents.
    if (agents.isEmpty() || Files.notExists(folder)) {
      return;
    }
    Snapshot.Builder totals = Snapshot.builder();
    agents.forEach(agent -> totals.add(Baseline.totalsOf(agent)));
    Path file = file(folder, exporter);
    try {
      write(totals.build(snapshot.epochNanos()), file);
      collector.problems().resolved(file);
    } catch (IOException e) {
      String message =
          "Cannot write %s: %s. Exporter %s therefore leaves out what agents counted before each"
                  .formatted(NixlFiles.show(file), Problems.reason(e), exporter)
              + " start of the collector. Let the collector write to that folder.";
      collector.problems().warn(file, message);
    }
  }

  private static void write(Snapshot totals, Path file) throws IOException {
    // The text is made first, so that the file is cut short for only an instant.
    var text = new StringWriter();
    SnapshotJson.write(totals, text);
    if (Files.notExists(file, NOFOLLOW_LINKS)) {
      // Tap files are not for every user to read, and this one repeats them.
      Files.createFile(file, asFileAttribute(Set.of(OWNER_READ, OWNER_WRITE)));
    }
    NixlFiles.requireRegular(file);
    Files.writeString(file, text.toString(), TRUNCATE_EXISTING, WRITE, NOFOLLOW_LINKS);
  }

  /** Every reader of a folder passes over the names that start as this one does. */
  private static Path file(Path folder, String exporter) {
    String name = URLEncoder.encode(exporter.toLowerCase(Locale.ROOT), UTF_8);
    return folder.resolve(".weir.exported." + name + ".json");
  }

  /** Returns the agents of a folder's tap files and stores. The remainder may be of any folder. */
  private static List<Agent> agentsOf(Labels folder, List<Agent> agents) {
    return agents.stream()
        .filter(it -> it.figures().has(Metrics.AGENT_STATE) || isOfStore(it))
        .filter(
            it ->
                it.labels().get(Labels.FOLDER).equals(folder.get(Labels.FOLDER))
                    || it.name().equals(Labels.EARLIER_AGENTS))
        .toList();
  }

  private static boolean isOfStore(Agent agent) {
    return agent.labels().get(Labels.PID).isPresent();
  }
}
