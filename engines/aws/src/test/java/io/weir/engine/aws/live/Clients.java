package io.weir.engine.aws.live;

import io.weir.testing.SeaweedFs;
import java.net.URI;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.http.async.SdkAsyncHttpClient;
import software.amazon.awssdk.http.nio.netty.NettyNioAsyncHttpClient;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3AsyncClient;
import software.amazon.awssdk.services.s3.S3AsyncClientBuilder;
import software.amazon.awssdk.services.s3.S3BaseClientBuilder;

/** Holds a client to a test's own server, so that it looks nowhere for a region or credentials. */
final class Clients {
  // Shared, since each takes two seconds to close.
  private static final SdkAsyncHttpClient NETTY = NettyNioAsyncHttpClient.create();

  private Clients() {}

  static S3AsyncClientBuilder asynchronous(URI endpoint) {
    return of(S3AsyncClient.builder(), endpoint).httpClient(NETTY);
  }

  static <B extends S3BaseClientBuilder<B, ?>> B of(B builder, URI endpoint) {
    var keys = AwsBasicCredentials.create(SeaweedFs.ACCESS_KEY, SeaweedFs.SECRET_KEY);
    return builder
        .endpointOverride(endpoint)
        .forcePathStyle(true)
        .region(Region.US_EAST_1)
        .credentialsProvider(StaticCredentialsProvider.create(keys));
  }
}
