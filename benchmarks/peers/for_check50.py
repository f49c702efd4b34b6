import check50
import check50.py
import chips


def check_for(name):
    def check():
        try:
            chips.check(name, vars(check50.py.import_("submission.py")))
        except Exception as error:
            raise check50.Failure(repr(error)) from None

    check.__name__ = check.__doc__ = name
    return check50.check()(check)


globals().update({name: check_for(name) for name in chips.NAMES})
