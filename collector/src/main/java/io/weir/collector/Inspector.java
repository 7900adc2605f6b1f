package io.weir.collector;

import io.weir.collector.kind.Inspection;
import io.weir.collector.kind.Inspection.Kind;
import io.weir.collector.kind.Inspection.Visitor;
import io.weir.collector.tap.TapInspector;
import io.weir.core.CoreSettings;
import io.weir.core.Totals;
import io.weir.jna.Flock;
import io.weir.nixl.FileSignature;
import io.weir.nixl.NixlFiles;
import io.weir.nixl.ring.RingConsumer;
import io.weir.nixl.ring.RingReader;
import io.weir.nixl.ring.RingShape;
import io.weir.nixl.store.Store;
import io.weir.nixl.store.StoreSettings;
import io.weir.spi.Agent;
import io.weir.spi.Labels;
import io.weir.spi.Setting;
import io.weir.spi.Settings;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;

/** Reads files with the collector's checks, but changes nothing and consumes nothing. */
public final class Inspector {
  /** A file, and whether it was named by itself. */
  private record Wanted(Path file, Labels labels, boolean named) {
    FileSignature kind() {
      return FileSignature.of(String.valueOf(file.getFileName())).orElse(FileSignature.RING);
    }
  }

  private final TapInspector taps = new TapInspector();
  private final ByteBuffer buffer = RingReader.newBuffer();
  private final List<String> errors = new ArrayList<>();
  private final Settings settings;
  private final Visitor visitor;
  private final Supplier<Totals> totals;

  private Inspector(Settings settings, Visitor visitor) {
    this.settings = settings;
    this.visitor = visitor;
    this.totals = Totals.factory(settings);
  }

  /**
   * Reads files, and every file in folders. Tap files go first, because they stand for NIXL's own.
   * One that cannot be read does not stop the others.
   *
   * @return a line for each of these paths that could not be read, with the cause
   */
  public static List<String> inspect(List<Path> paths, Settings settings, Visitor visitor) {
    var inspector = new Inspector(settings, visitor);
    inspector.gather(paths).forEach(inspector::inspect);
    return inspector.errors;
  }

  private void inspect(Wanted it) {
    try {
      Optional<Inspection> found =
          switch (it.kind()) {
            case TAP -> Optional.of(taps.inspect(it.file, it.labels, visitor));
            case STORE -> store(it.file, it.labels);
            case RING -> ring(it.file, it.labels);
          };
      String leftOut = "Left out %s: a tap file counts the same agent. Name it alone to see it.";
      found.ifPresentOrElse(
          file -> visitor.found(file.withOnly(CoreSettings.enabledEvents(settings))),
          () -> visitor.note(leftOut.formatted(NixlFiles.show(it.file))));
    } catch (IOException e) {
      if (it.named) {
        errors.add(NixlFiles.cannot("read", it.file, e));
      } else {
        visitor.note(NixlFiles.skipped(it.file, e));
      }
    }
  }

  private Optional<Inspection> store(Path file, Labels common) throws IOException {
    Store store = Store.read(file);
    if (taps.counts(store.agentName(), pid -> pid == store.pid())) {
      return Optional.empty();
    }
    boolean fresh = store.isFresh(Setting.nanos(settings.get(StoreSettings.STALE_TTL)));
    Kind ended = fresh ? Kind.ENDED_STORE : Kind.STALE_STORE;
    Kind kind = NixlFiles.isLocked(file) ? Kind.LIVE_STORE : ended;
    return Optional.of(Inspection.of(file, kind, store.schema(), store.agent(common)));
  }

  private Optional<Inspection> ring(Path file, Labels common) throws IOException {
    try (RingReader ring = RingReader.openToRead(file)) {
      RingShape shape = ring.refresh();
      int unread = ring.unread(shape);
      if (taps.counts(NixlFiles.decodedName(file), pid -> true)) {
        return Optional.empty();
      }
      Labels labels = common.with(Labels.AGENT_NAME, NixlFiles.name(file));
      var counted = new RingConsumer(totals.get(), capacity -> {});
      int read = counted.peek(ring, buffer, visitor.events(labels));
      if (read < unread) {
        visitor.note(NixlFiles.show(file) + " was consumed or reset while it was being read.");
      }
      var agent = new Agent(labels, counted.figures().build());
      boolean consumed = ring.mark() == RingConsumer.MARK && hasCollector(folderOf(file));
      int version = shape.layout().version();
      return Optional.of(
          new Inspection(file, Kind.RING, version, agent, shape.capacity(), read, consumed));
    }
  }

  private static boolean hasCollector(Path folder) {
    try {
      return Flock.isHeld(folder);
    } catch (IOException cannotTell) {
      return false;
    }
  }

  /** Lists each file once, since one that is named twice would be added to itself. */
  private List<Wanted> gather(List<Path> paths) {
    Labels common = CoreSettings.labels(settings);
    Map<Path, Labels> labels = new HashMap<>();
    WatchedFolder.label(paths.stream().map(Inspector::folderOf).toList(), common)
        .forEach((folder, own) -> labels.put(WatchedFolder.identity(folder), own));
    Map<Path, Wanted> wanted = new LinkedHashMap<>();
    for (Path path : paths) {
      Path folder = WatchedFolder.identity(folderOf(path));
      boolean named = !Files.isDirectory(path);
      for (Path file : named ? List.of(path) : list(path)) {
        wanted.merge(
            folder.resolve(Objects.requireNonNull(file.getFileName())),
            new Wanted(file, labels.getOrDefault(folder, common), named),
            (first, again) -> named ? again : first);
      }
    }
    return wanted.values().stream()
        .sorted(Comparator.comparing(file -> file.kind() != FileSignature.TAP))
        .toList();
  }

  private static Path folderOf(Path path) {
    return Files.isDirectory(path)
        ? path
        : Objects.requireNonNullElse(path.toAbsolutePath().getParent(), path);
  }

  private List<Path> list(Path folder) {
    try {
      var kinds = NixlFiles.list(folder).values();
      if (kinds.stream().anyMatch(NixlFiles::isOver)) {
        errors.add(NixlFiles.tooMany(folder));
      }
      return kinds.stream().flatMap(List::stream).sorted().toList();
    } catch (IOException e) {
      errors.add(NixlFiles.cannot("read", folder, e));
      return List.of();
    }
  }
}
