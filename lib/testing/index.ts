export { ClusterMocks, type MockedResource } from "./mocks";
