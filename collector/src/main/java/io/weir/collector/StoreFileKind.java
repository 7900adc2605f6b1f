package io.weir.collector;

import static java.util.stream.Collectors.toSet;

import io.weir.collector.kind.CollectorContext;
import io.weir.collector.kind.CollectorSettings;
import io.weir.collector.kind.FileKind;
import io.weir.nixl.FileState;
import io.weir.nixl.Listing;
import io.weir.nixl.store.Store;
import io.weir.nixl.store.StoreFolder;
import io.weir.nixl.store.StoreSettings;
import io.weir.spi.Problems;
import io.weir.spi.Setting;
import io.weir.spi.Snapshot;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;

/** The stores of NIXL's {@code prometheus_mp} exporter, which are read anew for each snapshot. */
final class StoreFileKind implements FileKind {
  private final CollectorContext context;
  private final long staleNanos;
  private final int limit;

  private List<Listing> listings = List.of();

  // These stores stay out after their tap files have gone, or their agents would count twice.
  private final Set<Path> tapped = new HashSet<>();

  StoreFileKind(CollectorContext context) {
    this.context = context;
    this.staleNanos = Setting.nanos(context.settings().get(StoreSettings.STALE_TTL));
    this.limit = context.settings().get(CollectorSettings.AGENT_LIMIT);
  }

  @Override
  public void update(List<Listing> listings) {
    this.listings = listings;
    tapped.retainAll(listings.stream().flatMap(it -> it.files().stream()).collect(toSet()));
  }

  @Override
  public void appendTo(Snapshot.Builder snapshot, Consumer<FileState> states) {
    Problems problems = context.problems();
    for (Listing listing : listings) {
      var stores = new StoreFolder(listing, staleNanos, limit, this::isUntapped);
      for (Store store : stores.served()) {
        snapshot.add(store.agent(listing.labels())).add(store.activity(listing.labels()));
      }
      stores.states().forEach(states);
      stores.unreadable().forEach(context.skipped()::add);
      listing.files().stream()
          .filter(file -> !stores.unreadable().containsKey(file))
          .forEach(context.skipped()::remove);
      Object kind = List.of("store limit", listing.folder());
      stores
          .overLimit()
          .ifPresentOrElse(line -> problems.warn(kind, line), () -> problems.resolved(kind));
    }
  }

  private boolean isUntapped(Path file, Store store) {
    if (context.tapped().has(store.agentName(), store.pid())) {
      tapped.add(file);
    }
    return !tapped.contains(file);
  }

  @Override
  public boolean isEmpty() {
    return listings.stream().allMatch(listing -> listing.files().isEmpty());
  }
}
