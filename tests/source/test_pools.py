"""An instance's pools."""

import pytest

from ccutool.source.build.sites import Site
from ccutool.source.ccu.pools import DEFAULT_SIZES, Resource, Round
from ccutool.source.host.complaints import Misuse


@pytest.mark.parametrize("resource", Resource)
@pytest.mark.parametrize("sizes", DEFAULT_SIZES.values())
def test_each_dies_pool_holds_its_size_and_not_one_more(sizes, resource):
    kernels = Round((sizes, sizes), Site())
    for die in (0, 1):
        kernels.charge(die, resource, sizes[resource])
    with pytest.raises(Misuse, match=f"makes {sizes[resource] + 1} "):
        kernels.charge(0, resource, 1)
