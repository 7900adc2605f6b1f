package io.weir.spi;

import static io.weir.spi.Metrics.ERRORS;
import static io.weir.spi.Metrics.TX_BYTES;
import static io.weir.spi.Metrics.TX_LAST_BYTES;
import static io.weir.spi.Metrics.XFER_TIME_HISTOGRAM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.tuple;

import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class SnapshotTest {
  private static final Labels A = Labels.of(Labels.AGENT_NAME, "a");
  private static final Labels B = Labels.of(Labels.AGENT_NAME, "b");

  private final Snapshot.Builder builder = Snapshot.builder();

  @Test
  void pointsAreGroupedByFamilyInTheOrderOfAdding() {
    Snapshot snapshot =
        builder.add(TX_LAST_BYTES, B, 1, 2).add(TX_BYTES, B, 3, 4).add(TX_BYTES, A, 5, 6).build();

    assertThat(snapshot.families())
        .extracting(Family::descriptor)
        .containsExactly(TX_LAST_BYTES, TX_BYTES);
    assertThat(snapshot.points(TX_BYTES))
        .extracting(Point::labels, Point::startEpochNanos, Point::value)
        .containsExactly(tuple(B, 3L, 4L), tuple(A, 5L, 6L));
    assertThat(snapshot.points(ERRORS)).isEmpty();
  }

  @Test
  void seriesAddedTwiceBecomesOneWithTheEarlierStart() {
    builder.add(TX_BYTES, A, 20, 1).add(TX_LAST_BYTES, A, 20, 9);
    builder.add(XFER_TIME_HISTOGRAM, A, 20, histogram(10, 2));
    Snapshot.Builder other = Snapshot.builder().add(TX_BYTES, A, 10, 2);
    other.add(TX_LAST_BYTES, A, 30, 5).add(XFER_TIME_HISTOGRAM, A, 30, histogram(10, 4));
    Snapshot snapshot = builder.addAll(other.build()).build();

    assertThat(snapshot.families())
        .flatExtracting(Family::points)
        .extracting(Point::startEpochNanos, Point::value)
        .containsExactly(tuple(10L, 3L), tuple(20L, 5L), tuple(20L, 6L));
    assertThat(snapshot.points(XFER_TIME_HISTOGRAM).get(0).histogram()).isEqualTo(histogram(10, 6));
  }

  @Test
  void sumTakesThePointsThatHaveTheLabels() {
    builder.add(ERRORS, A.with(Labels.STATUS, "backend"), 0, 1);
    builder.add(ERRORS, A.with(Labels.STATUS, "unknown"), 0, 2);
    Snapshot snapshot = builder.add(ERRORS, B.with(Labels.STATUS, "backend"), 0, 4).build();

    assertThat(snapshot.sum(ERRORS)).isEqualTo(7);
    assertThat(snapshot.sum(ERRORS, A)).isEqualTo(3);
    assertThat(snapshot.sum(ERRORS, Labels.of(Labels.STATUS, "backend"))).isEqualTo(5);
    assertThat(snapshot.sum(TX_BYTES)).isZero();
  }

  @Test
  void sumsSaturate() {
    builder.add(TX_BYTES, A, 0, Long.MAX_VALUE).add(TX_BYTES, A, 0, Long.MAX_VALUE);
    Snapshot snapshot = builder.add(TX_BYTES, B, 0, 1).build();

    assertThat(snapshot.sum(TX_BYTES, A)).isEqualTo(Long.MAX_VALUE);
    assertThat(snapshot.sum(TX_BYTES)).isEqualTo(Long.MAX_VALUE);
  }

  @Test
  void neitherItsBuilderNorAnExporterCanChangeIt() {
    Snapshot snapshot = builder.add(TX_BYTES, A, 0, 1).build();
    builder.add(TX_BYTES, A, 0, 1).add(TX_BYTES, B, 0, 1);

    assertThat(snapshot.sum(TX_BYTES)).isEqualTo(1);
    for (List<?> list : List.of(snapshot.families(), snapshot.points(TX_BYTES))) {
      assertThat(list).isUnmodifiable();
    }
  }

  @Test
  void isStampedWithUnixTime() {
    Instant before = Instant.now();
    Instant stamp = Instant.ofEpochSecond(0, builder.build().epochNanos());

    assertThat(stamp).isBetween(before, Instant.now());
  }

  @Test
  void valueOfTheWrongKindOrSignIsRefused() {
    assertThatIllegalArgumentException().isThrownBy(() -> builder.add(TX_BYTES, A, 0, -1));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> builder.add(TX_BYTES, A, 0, histogram(10, 1)));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> builder.add(XFER_TIME_HISTOGRAM, A, 0, 1));
    assertThat(builder.build().families()).isEmpty();
  }

  @Test
  void counterHasNoHistogram() {
    Point point = builder.add(TX_BYTES, A, 0, 1).build().points(TX_BYTES).get(0);

    assertThatIllegalStateException().isThrownBy(point::histogram);
  }

  private static Histogram histogram(double bound, long ones) {
    return Histogram.of(new double[] {bound}, new long[] {ones, 0}, ones);
  }
}
